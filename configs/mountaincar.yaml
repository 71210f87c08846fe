# Drive an underpowered car up a hill, in under 110 steps. Only random actions that last find the top.
trainer: dqn
env:
  id: MountainCar-v0
train:
  steps: 300_000
validation:
  every: 10_000
  episodes: 50
  stop_at: -102
