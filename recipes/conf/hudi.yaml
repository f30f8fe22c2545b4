# Fine-tuning IndoBART as in Table 7 of Hudi et al. (2024). The fields are explained in common.yaml.

epochs: 20

options:
  lr: 1e-5
  batch-size: 20
  weight-decay: 0.01
  max-epoch: 20
  save-interval-updates: 50
  keep-interval-updates: 1
  patience: 15
  # The paper gives the encoder the target's tag, wherever the parent had it.
  target-tag: encoder
  no-source-tag: yes
  # Where the paper is silent, the defaults of transformers.
  dropout: 0.1
  adam-betas: (0.9,0.999)
  warmup-updates: 0
  label-smoothing: 0

when:
  centred:
    patience: 12
