# The same work as Stable-Baselines3's defaults do, so that only the speed differs.
trainer: dqn
env: {id: CartPole-v1}
model: {hidden: [64, 64], dueling: false, standardise: false}
train:
  steps: 50_000
  warmup: 1000
  batch_size: 32
  update_every: 4
  n_step: 1
  double: false
  loss: huber
  clip: 10
  buffer: 100_000
  surprises: 0
  standardise_values: false
  lr: 1e-4
  lr_decay: 1
  target_every: 10_000
  epsilon_steps: 5000
  epsilon_end: 0.05
  average: 0
  max_hold: 1
validation: {every: 50_000, episodes: 1}
eval: {episodes: 1}
