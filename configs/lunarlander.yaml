# Land between the flags. It needs Box2D: pip install "gymnasium[box2d]"
trainer: dqn
env:
  id: LunarLander-v3
model:
  hidden: [128, 128]
  standardise: false
train:
  steps: 160_000
  update_every: 2
  buffer: 50_000
  n_step: 5
  loss: squared  # Crashes are rare and costly, and Huber's loss would make light of them.
  lr: 1e-3
  lr_decay: 0.3
  max_hold: 2
  average: 5000
validation:
  every: 20_000
  episodes: 25
