# Drive an underpowered car up a hill, with a Q-function that can be drawn.
trainer: fitted-q
env:
  id: MountainCar-v0
model:
  kind: tiles
  size: 10
  ridge: 0.3
train:
  samples: 40_000
  rounds: 3
  max_hold: 50
  gamma: 0.99
  steps: 600
