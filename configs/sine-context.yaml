# A noisy sine, with many periods to learn from and two of them in view. Start here; sine.yaml is harder.
# No forecast can have a mean squared error below the noise variance, 0.04.
trainer: forecast
data:
  generator: sine
  frequency: 0.1
  noise: 0.2
  size: 5001
  duration: 500
  holdout: 1200
  horizon: 6
model:
  kind: lstm
  context: 200
  patch: 10
  hidden: [32]
  scale: global
  hedge: false  # The network alone.
train:
  loss: squared
