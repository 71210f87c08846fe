# Swing a two-link pendulum above a line, in as few steps as possible.
trainer: dqn
env:
  id: Acrobot-v1
model:
  activation: tanh
  standardise: false  # The first small swings matter, and scaling by the later speeds hides them.
train:
  steps: 180_000
  buffer: 50_000
  gamma: 0.995
  n_step: 5
  loss: squared
  lr_decay: 0.15
  epsilon_end: 0.05
  average: 5000
validation:
  every: 15_000
  episodes: 80
