# A small model, on the lexicons' synthetic pairs as well as the real ones. The fields are explained in common.yaml.
# The values were chosen on NusaX's validation set.

updates: 5000 # about 30 core-minutes without bf16
passes: 12 # real pairs are at most a third of the text, so each is then seen four times
most_updates: 100000
warmup: 1/25

options:
  lr: 2.5e-3
  max-tokens: 1000 # on a CPU, more and smaller updates learn sooner
  dropout: 0 # no synthetic sentence comes twice, so there is nothing to overfit
  validate-interval: 5 # of the curriculum's 20 epochs

when:
  some-unrelated:
    dropout: 0.1 # those directions have only their real pairs
  second-stage:
    lr: 8e-4
