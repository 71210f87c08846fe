# Drive an underpowered car up a hill. Only random actions that last ever find the top.
trainer: dqn
env:
  id: MountainCar-v0
train:
  steps: 100_000
  cut_at_random: false  # Here the random actions are the ones worth learning from.
validation:
  every: 10_000
