# Plain REINFORCE: play four whole episodes, and take one step up the mean of return × log π(action).
trainer: ppo
env:
  id: CartPole-v1
  copies: 4
model:
  critic: false
  standardise: false  # As in the textbook. With true, it may settle for running off the track.
train:
  steps: 100_000
  rollout: 1
  clip_range: null
  lr: 0.003
validation:
  episodes: 20
  stop_at: 500
