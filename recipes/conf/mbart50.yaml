# fairseq's own recipe for fine-tuning mBART-50 (examples/multilingual), since Poncelas and Effendi give no settings.
# The fields are explained in common.yaml.

updates: 40000

options:
  lr: 3e-5
  lr-scheduler: inverse_sqrt
  warmup-updates: 2500
  max-tokens: 1024
  update-freq: 2
  adam-eps: 1e-6
  dropout: 0.3
  attention-dropout: 0.1
  label-smoothing: 0.2
  save-interval-updates: 5000
  keep-interval-updates: 1
