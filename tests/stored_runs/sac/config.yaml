trainer: sac
seed: 0
name: null
threads: 1
device: auto
train:
  steps: 300
  log_every: 50
  checkpoint_seconds: 10.0
  tensorboard: false
  optimizer: adam
  clip: null
  warmup: 50
  max_hold: 100
  update_every: 1
  updates: 1
  actor_every: 2
  batch_size: 8
  buffer: 100
  gamma: 0.99
  n_step: 3
  tau: 0.01
  entropy: -1.0
  temperature: 0.1
  standardise_values: true
  lr: 0.003
  lr_decay: 0.3
  lr_steps: 300
  average: 2000
validation:
  every: 100
  patience: null
  stop_at: null
  episodes: 1
env:
  id: Pendulum-v1
  kwargs: {}
  wrappers: []
  max_steps: 30
  limit_before_wrappers: false
  frames: 1
model:
  kind: dense
  hidden: [8]
  activation: relu
  standardise: true
  layer_norm: true
eval:
  episodes: 2
  seed: 0
