# Balance a pole on a cart with DQN. It stops as soon as every validation episode is perfect.
trainer: dqn
env:
  id: CartPole-v1
train:
  steps: 50_000
  lr: 4e-3
  target_every: 100
  cut_at_random: false
  average: 0
  epsilon_steps: 5000
validation:
  every: 1000
  episodes: 20
  stop_at: 500
