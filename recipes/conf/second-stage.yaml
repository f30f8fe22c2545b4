# The schedule of ccmatrix.sh's --finetune: a short stage on the wanted directions, with the first stage's options.

share_of_first_stage: 1/6
warmup: 1/10 # longer than in the first stage, since the optimiser starts anew on trained weights
validate_every: 1/2
