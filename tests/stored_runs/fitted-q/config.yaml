trainer: fitted-q
seed: 0
name: null
threads: 1
device: auto
train:
  steps: 4
  log_every: 1
  checkpoint_seconds: 10.0
  tensorboard: false
  optimizer: adam
  clip: 1.0
  method: fqi
  samples: 100
  rounds: 0
  round_every: 4
  epsilon: 0.1
  max_hold: 10
  episode_steps: null
  gamma: 0.98
  tolerance: 1.0e-06
  updates: 200
  batch_size: 128
  lr: 0.001
validation:
  every: 1
  patience: null
  stop_at: null
  episodes: 1
env:
  id: Pendulum-v1
  kwargs: {}
  wrappers: []
  max_steps: 10
data:
  separator: null
  decimal: null
  missing: []
  encoding: null
  sheet: null
  path: null
model:
  kind: spline
  degree: 1
  size: 2
  product: total
  intercept: true
  ridge: 0.1
  width: 1.0
  period: null
  tilings: 8
  hidden: [64, 64]
  activation: tanh
  features: null
  action_degree: 2
policy: null
eval:
  episodes: 2
  seed: 0
