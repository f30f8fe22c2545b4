# A small model, on real pairs alone. The fields are explained in common.yaml.

updates: 3000
passes: 10
most_updates: 100000
warmup: 1/25
validate_every: 1/6

options:
  lr: 3e-3
  max-tokens: 1500
  # Every pair comes many times, and must not be learnt by heart.
  dropout: 0.15
  weight-decay: 0.01
  # An epoch of a small corpus takes seconds, so validate and save by updates instead.
  validate-interval: 1000000
  save-interval: 1000
  keep-interval-updates: 1

when:
  second-stage:
    lr: 8e-4
