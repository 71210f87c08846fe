# Balance a pole from a batch of transitions.
trainer: fitted-q
env:
  id: CartPole-v1
