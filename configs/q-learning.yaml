# The textbook algorithm: no target network, plain SGD, one update a step, plain ε-greedy.
# Compare it with cartpole.yaml to see what DQN's additions buy.
trainer: dqn
env:
  id: CartPole-v1
model:
  dueling: false
train:
  steps: 100_000
  target_every: 0
  double: false
  n_step: 1
  update_every: 1
  updates: 1
  optimizer: sgd
  lr: 0.001
  gamma: 0.95  # Without a target network, a longer horizon often diverges.
  batch_size: 32
  lr_decay: 1
  clip: null
  average: 0
  max_hold: 1
