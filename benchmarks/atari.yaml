# The standard preprocessing, with the network and the update rate of Stable-Baselines3's CnnPolicy.
trainer: dqn
env:
  id: ALE/Pong-v5
  kwargs: {frameskip: 1}
  wrappers: [AtariPreprocessing, {ClipReward: {min_reward: -1, max_reward: 1}}]
model: {dueling: false}
train: {steps: 3000, warmup: 100, surprises: 0, double: false, n_step: 1, average: 0}
validation: {every: 3000, episodes: 1}
eval: {episodes: 1}
