trainer: fit
seed: 0
name: null
threads: 1
device: auto
train:
  steps: 1
  log_every: 1
  checkpoint_seconds: 10.0
  tensorboard: false
  optimizer: adam
  clip: 1.0
  batch_size: 128
  lr: 0.01
  lr_steps: null
validation:
  every: 5
  patience: null
  stop_at: null
data:
  separator: null
  decimal: null
  missing: []
  encoding: null
  sheet: null
  path: null
  x: [x]
  y: [y]
  weight: null
  function: runge
  domain: null
  size: 60
  noise: 0.1
  holdout: 0.0
  seed: 0
model:
  kind: polynomial
  degree: 4
  size: null
  product: total
  intercept: true
  ridge: null
  width: 1.0
  period: null
  tilings: 8
  hidden: [64, 64]
  activation: tanh
  features: null
eval:
  level: 0.95
