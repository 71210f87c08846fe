# Swing a pendulum up and hold it, with a continuous torque.
trainer: fitted-q
env:
  id: Pendulum-v1
model:
  kind: spline
  degree: 1  # Piecewise linear. Bases that overshoot make the iteration less stable.
  size: [9, 9, 15]  # Along cos θ, sin θ and the speed.
train:
  samples: 30_000
  episode_steps: 50
  gamma: 0.97
  steps: 120
validation:
  every: 15
