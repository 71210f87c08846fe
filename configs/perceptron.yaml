# Fit Franke's surface with one hidden layer of tanh units. Try 'model.hidden=[32,32]'.
trainer: fit
data:
  function: franke
  size: 2000
  noise: 0.02
model:
  kind: mlp
  hidden: [64]
  activation: tanh
train:
  steps: 20_000
  lr: 0.03
