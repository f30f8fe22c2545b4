#!/usr/bin/env bash
# shellcheck source=recipes/common.sh
source "$(dirname "$0")/common.sh"

usage() {
  cat <<'END'
Usage: pretrain.sh --work DIR --text FILE... [OPTION...]
Pre-trains by mBART's denoising. DIR/model is then a --pretrained for the other recipes.
For a larger model, end with: -- --arch cll_mbart_base --lr 3e-4 --max-tokens 8000

  --text FILE...         files such as text.jav, or tables with a column per language
  --valid FILE...        parallel text to validate on (default: held out from --text)
  --test FILE...         parallel text to keep out of pre-training
  --languages L,L,...    which to use (default: all that are found)
  --weights L=W,...      how often each language is drawn (default: by its size)
  --vocab-size N         default: grows with the text
  --case NAME            keep (default) or lower
END
  reading_help
  common_help
}

text=() weights='' vocab_size='' case=keep
parse_options "$@"
[[ ${#text[@]} -gt 0 ]] || die "give the text with --text FILE... See --help."
[[ ${#seeds[@]} == 1 ]] || die "pre-training makes one model. Give one --seed."
one_of --case "$case" keep lower
claim_work

mono=("${text[@]}") casing=()
[[ $case == keep ]] || casing=(--lowercase)
prepare_data ${vocab_size:+--vocab-size "$vocab_size"} "${casing[@]}"

method=base augment=none denoising=yes
# mBART masks 35% of the words, and has these tags.
train_options=(--denoise 0.35 --source-tag --target-tag decoder --dropout 0.05 --best-checkpoint-metric loss)
[[ -z $weights ]] || train_options+=(--sampling-weights "$weights")
train_model
echo "Fine-tune it with: --pretrained $(printf %q "$work/model")"
