# Swing a pendulum up with PPO, whose policy here is a Gaussian over the torque. A good return is about -150.
trainer: ppo
env:
  id: Pendulum-v1
train:
  steps: 100_000
