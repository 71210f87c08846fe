# Balance a pole on a cart with DQN. It stops as soon as every validation episode is perfect.
trainer: dqn
env:
  id: CartPole-v1
train:
  steps: 100_000
validation:
  every: 2000
  episodes: 20
  stop_at: 500
