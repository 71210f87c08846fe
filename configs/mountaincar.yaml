# Drive an underpowered car up a hill. Only random actions that last ever find the top.
trainer: dqn
env:
  id: MountainCar-v0
train:
  steps: 160_000
  warmup: 80_000  # Random play is cheap, and reaches the top only once in some 10,000 steps.
  buffer: 80_000
  epsilon_steps: 100_000
  lr: 0.02  # It has decayed to 2e-3 when learning starts.
  lr_decay: 0.01
  cut_at_random: false  # Here the random actions are the ones worth learning from.
validation:
  every: 20_000
  episodes: 30
