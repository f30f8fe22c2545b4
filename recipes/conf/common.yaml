# What every recipe gives fairseq-train. A profile, one of the other files here, adds to it and overrides it, and
# whatever follows `--` in the recipe's command overrides both. To use a file of your own, give --profile FILE.
#
# A profile has these fields:
#   options         fairseq-train's, without their dashes. A switch is yes or no
#   when            more options, for a run that is `centred`, is a `second-stage`, or has `some-unrelated` languages
#   updates         the least length of training. --max-update sets the length instead
#   passes          a larger corpus trains for longer: on this many times the length of its target text,
#   most_updates    but for no more than this
#   epochs          instead of those three, the length in passes over all pairs
#   warmup          the share of the updates over which the rate rises
#   validate_every  the share of the updates between two validations

options:
  optimizer: adam
  adam-betas: (0.9,0.98) # Vaswani et al. (2017)
  lr-scheduler: polynomial_decay # linear, to zero at the last update
  clip-norm: 1
  # The batch sizes of a profile are those of a whole update, which the GPUs share.
  share-batches: yes
  # Validation stores no gradients, so its batches can be large.
  max-tokens-valid: 8000
  batch-size-valid: 1000
  best-checkpoint-metric: bleu
  no-epoch-checkpoints: yes
  heartbeat-timeout: 3600 # seconds; above the longest validation, so that only a hang ends the job
  log-format: json # which the recipe reads to show progress
