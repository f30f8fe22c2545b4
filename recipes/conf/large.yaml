# Fine-tuning a pretrained model that is at least 500 wide. The fields are explained in common.yaml.
# These are the usual values for such models. They have not been tuned on released weights.

updates: 4000
passes: 3
most_updates: 100000
warmup: 1/25
validate_every: 1/10

options:
  lr: 5e-5 # low, so that the parent's knowledge survives
  max-tokens: 1000
  dropout: 0.1
  weight-decay: 0.01
  # A checkpoint takes gigabytes, so validate and save by updates, and not after each short epoch.
  validate-interval: 1000000
  save-interval: 1000
  keep-interval-updates: 1
