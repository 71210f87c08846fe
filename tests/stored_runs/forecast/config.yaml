trainer: forecast
seed: 0
name: null
threads: 1
device: auto
train:
  steps: 20
  log_every: 1
  checkpoint_seconds: 10.0
  tensorboard: false
  optimizer: adam
  clip: 1.0
  batch_size: 8
  loss: absolute
  lr: 0.008
  schedule: one-cycle
  lr_steps: 20
  weight_decay: 0.1
  average: 0.99
  refit_from: 15
validation:
  every: 5
  patience: null
  stop_at: null
  size: 24
data:
  separator: null
  decimal: null
  missing: []
  encoding: null
  sheet: null
  target: null
  time: null
  id: null
  known: null
  layout: null
  date_format: null
  path: null
  generator: sines
  horizon: 4
  season: 4
  holdout: 4
  size: 200
  duration: null
  frequency: null
  noise: 0.1
  seed: 0
model:
  kind: lstm
  head: direct
  hidden: [4]
  context: 32
  patch: 3
  scale: window
  members: 1
  hedge: true
  joint: false
  activation: tanh
  residual: true
  time: false
  dropout: 0.1
  quantiles: [0.1, 0.9]
eval:
  stride: 4
