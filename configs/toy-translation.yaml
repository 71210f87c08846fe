# English into a small invented language, whose verb comes last and whose adjectives agree:
#   the old red cats do not see the dog  ->  las miras rubas vetas lo bolo viden ne
trainer: seq2seq
data:
  task: grammar
model:
  kind: lstm
  hidden: [128]
  embedding: 64
train:
  steps: 1000
  lr: 0.01
