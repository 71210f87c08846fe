trainer: fit
seed: 0
name: null
threads: 1
device: auto
train:
  steps: 40
  log_every: 1
  checkpoint_seconds: 10.0
  tensorboard: false
  optimizer: adam
  clip: 1.0
  batch_size: 20
  lr: 0.01
  lr_steps: 40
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
  x: [x1, x2]
  y: [y]
  weight: null
  function: franke
  domain: null
  size: 100
  noise: 0.0
  holdout: 0.2
  seed: 0
model:
  kind: mlp
  degree: null
  size: null
  product: total
  intercept: true
  ridge: null
  width: 1.0
  period: null
  tilings: 8
  hidden: [4]
  activation: tanh
  features: null
eval:
  level: 0.95
