# Swing a pendulum up with PPO, whose policy here is a Gaussian over the torque. Expect -150 to -240.
trainer: ppo
env:
  id: Pendulum-v1
train:
  steps: 100_000
