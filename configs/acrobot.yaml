# Swing a two-link pendulum above a line, in under 100 steps.
trainer: dqn
env:
  id: Acrobot-v1
train:
  steps: 200_000
validation:
  every: 5000
  episodes: 30
  stop_at: -82
