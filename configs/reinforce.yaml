# Plain REINFORCE: play whole episodes, and take one step up the mean of return × log π(action).
trainer: ppo
env:
  id: CartPole-v1
model:
  critic: false
train:
  steps: 200_000
  clip_range: null
  lr: 0.005
validation:
  episodes: 20
  stop_at: 500
