# Balance a pole from a batch of transitions.
trainer: fitted-q
env:
  id: CartPole-v1
model:
  kind: spline
  degree: 1
  size: 4
train:
  rounds: 4  # Random play never strays far along the track.
  max_hold: 1
  steps: 300
validation:
  every: 30
  stop_at: 500
