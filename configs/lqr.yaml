# The linear-quadratic regulator. Its Q is exactly quadratic, so fitted Q-iteration finds the
# solution of the Riccati equation. The run's policy.csv holds the gain.
trainer: fitted-q
env:
  id: seqrl/LQR-v0
  kwargs:
    A: [[1, 0.2], [0, 1]]
    B: [[0.02], [0.2]]
    Q: 1  # A number stands for that multiple of the identity.
    R: 1
    noise: 0
model:
  kind: polynomial
  degree: 2
policy:
  kind: polynomial
  degree: 1
train:
  samples: 2000
  max_hold: 1
  gamma: 0.95
  steps: 2000
validation:
  every: 10
