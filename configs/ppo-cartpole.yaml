# Balance a pole on a cart with PPO. It stops as soon as every validation episode is perfect.
trainer: ppo
env:
  id: CartPole-v1
train:
  steps: 100_000
validation:
  episodes: 20
  stop_at: 500
