trainer: ppo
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
  clip: 0.5
  rollout: 16
  epochs: 2
  batch_size: 16
  window: 4
  gamma: 0.99
  gae_lambda: 0.9
  clip_range: 0.2
  entropy_bonus: 0.01
  centre_advantages: true
  deviation: 0.6
  lr: 0.002
  lr_decay: 0.05
  lr_steps: 300
validation:
  every: 100
  patience: null
  stop_at: null
  episodes: 1
env:
  id: CartPole-v1
  kwargs: {}
  wrappers: []
  max_steps: 30
  limit_before_wrappers: false
  frames: 1
  copies: 2
model:
  kind: gru
  hidden: [4, 8]
  activation: relu
  standardise: true
  channels: null
  critic: true
eval:
  episodes: 2
  seed: 0
