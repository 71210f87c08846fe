# Reverse a line of letters. Train it again with model.attention=false, and compare the two
# accuracy-by-length plots: one fixed state cannot hold a long input.
trainer: seq2seq
data:
  task: reverse
  length: 25
model:
  kind: lstm
  attention: true
  hidden: [96]
  embedding: 32
train:
  steps: 1500
  lr: 0.01
