# Swing a pendulum up and hold it there, with a torque that can take any value. A good return is about -145.
trainer: sac
env:
  id: Pendulum-v1
train:
  steps: 10_000
