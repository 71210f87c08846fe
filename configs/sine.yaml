# The classroom example: a 1-256-1 Markov net on 100 noisy points of one period of a sine.
# Scored properly, it is no better than repeating the last value, and loses on half the draws of the
# noise (data.seed): one noisy point does not tell the network whether the curve is rising or falling.
# sine-context.yaml shows what it takes to win.
trainer: forecast
data:
  generator: sine
  frequency: 0.1
  noise: 0.2
  size: 100
  duration: 10
  holdout: 30  # The first 70 points are for training.
  horizon: 5  # Windows of 6: one point in, and the five after it out.
  season: 1
model:
  kind: markov
  context: 1
  hidden: [256]
  activation: tanh
  residual: false
  scale: none
train:
  steps: 5000
  optimizer: sgd
  lr: 0.001
  schedule: constant
  loss: squared
  weight_decay: 0
  average: 0
  clip: null
validation:
  size: 0
eval:
  stride: 1
