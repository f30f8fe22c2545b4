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
  echo "$READING_HELP"
}

text=() valid=() test=() weights='' vocab_size='' case=keep
parse_options "languages columns encoding weights vocab_size case" "text valid test" "$@"
[[ ${#text[@]} -gt 0 ]] || die "give the text with --text FILE... See --help."
one_of --case "$case" keep lower
claim_work

inputs=(--mono "${text[@]}")
[[ ${#valid[@]} == 0 ]] || inputs+=(--valid "${valid[@]}")
[[ ${#test[@]} == 0 ]] || inputs+=(--test "${test[@]}")
[[ -z $vocab_size ]] || inputs+=(--vocab-size "$vocab_size")
[[ $case == keep ]] || inputs+=(--lowercase)
depend_on "${text[@]}" "${valid[@]}" "${test[@]}"
prepare_data "${inputs[@]}"

method=base augment=none
train_options=(--denoise 0.35 --source-tag --target-tag decoder --dropout 0.05 --best-checkpoint-metric loss)
[[ -z $weights ]] || train_options+=(--sampling-weights "$weights")
train_model
echo "Fine-tune it with: --pretrained $(printf %q "$work/model")"
