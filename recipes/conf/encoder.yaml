# Training a new decoder, and the top layer of a pretrained encoder such as XLM-R. The fields are explained in
# common.yaml. The values follow a few short trials on MASSIVE's validation set, with the multilingual MiniLM.

updates: 700
passes: 8
most_updates: 100000
warmup: 1/12
validate_every: 1/3

options:
  optimizer: muon # reaches AdamW's loss in fewer updates
  lr: 2e-3
  max-tokens: 2400 # large, since Muon's own work is the same for any batch
  dropout: 0.15
  weight-decay: 0.1
  # Validate and save by updates, and not after each short epoch.
  validate-interval: 1000000
  save-interval: 1000000
  keep-interval-updates: 1

when:
  second-stage:
    lr: 6e-4
