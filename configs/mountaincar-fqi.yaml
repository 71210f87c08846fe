# Drive an underpowered car up a hill, with a Q-function that can be drawn.
trainer: fitted-q
env:
  id: MountainCar-v0
