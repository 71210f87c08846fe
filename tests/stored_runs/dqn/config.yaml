trainer: dqn
seed: 0
name: null
threads: 1
device: auto
train:
  steps: 300
  log_every: 3
  checkpoint_seconds: 10.0
  tensorboard: false
  optimizer: adam
  clip: 10.0
  warmup: 50
  update_every: 1
  updates: 1
  batch_size: 8
  buffer: 100
  gamma: 0.99
  n_step: 3
  cut_at_random: true
  target: q-learning
  priority: 0.0
  priority_correction: 0.4
  double: true
  target_every: 200
  tau: 1.0
  loss: huber
  lr: 0.002
  lr_decay: 0.1
  lr_steps: 300
  average: 2000
  epsilon_start: 1.0
  epsilon_end: 0.02
  epsilon_steps: 60
  max_hold: 100
validation:
  every: 15
  patience: null
  stop_at: null
  episodes: 1
env:
  id: CartPole-v1
  kwargs: {}
  wrappers: []
  max_steps: 30
  frames: 1
model:
  kind: dense
  hidden: [8]
  activation: relu
  dueling: true
  standardise: true
eval:
  episodes: 2
  seed: 0
