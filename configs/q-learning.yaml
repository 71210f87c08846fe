# The textbook algorithm balances the pole: no target network, plain SGD on the squared error, one
# update a step, plain ε-greedy. Compare it with cartpole.yaml to see what DQN's additions buy.
trainer: dqn
env:
  id: CartPole-v1
model:
  activation: tanh  # Bounded units keep the values from running away with their own targets.
  dueling: false
train:
  steps: 100_000
  target_every: 0
  double: false
  n_step: 1
  loss: squared
  standardise_values: false
  optimizer: sgd
  lr: 0.01
  lr_decay: 1
  gamma: 0.95  # Without a target network, a longer horizon often diverges.
  batch_size: 32
  average: 0
  max_hold: 1
validation:
  every: 2000
  episodes: 20
  stop_at: 500
