# Swing a pendulum up and hold it, with a continuous torque.
trainer: fitted-q
env:
  id: Pendulum-v1
