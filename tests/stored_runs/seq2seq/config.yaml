trainer: seq2seq
seed: 0
name: null
threads: 1
device: auto
train:
  steps: 60
  log_every: 1
  checkpoint_seconds: 10.0
  tensorboard: false
  optimizer: adam
  clip: 1.0
  batch_size: 8
  lr: 0.02
  lr_steps: 60
  warmup: 6
  label_smoothing: 0.1
  weight_decay: 0.1
  average: 0.995
validation:
  every: 6
  patience: null
  stop_at: null
  score: chrf
data:
  train: null
  valid: null
  test: null
  task: copy
  size: 40
  length: 12
  holdout: null
  seed: 0
  source_tokens: word
  target_tokens: word
  vocabulary: null
  max_length: 200
  encoding: null
model:
  kind: gru
  attention: true
  hidden: [8]
  embedding: 4
  feedforward: 512
  heads: 4
  dropout: 0.0
eval:
  beam: 5
  batch_size: 128
