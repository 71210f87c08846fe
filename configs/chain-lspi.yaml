# The 20-state chain walk of Lagoudakis and Parr (2003). For their 50-state chain, add
#   'env.kwargs={states: 50, rewarding: [10, 41]}' model.kind=rbf model.degree=null model.size=10
#   model.width=0.735 train.samples=10000
trainer: fitted-q
env:
  id: seqrl/ChainWalk-v0
  kwargs: {states: 20, rewarding: [1, 20]}
model:
  kind: polynomial
  degree: 4
train:
  method: lspi
  samples: 5000
  gamma: 0.9
  episode_steps: 10
  max_hold: 1
