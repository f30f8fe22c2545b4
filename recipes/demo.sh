#!/usr/bin/env bash
# shellcheck source=recipes/common.sh
source "$(dirname "$0")/common.sh"

usage() {
  cat <<'END'
Usage: demo.sh --work DIR [OPTION...]
Shows both engines on the built-in corpus, an invented family of five languages: first the lexicons,
which are learnt in seconds, and then the network, by the stages of nusax.sh.

END
  common_help
}

max_update=600 directions=perimeter
parse_options "$@"
claim_work

stage corpus --writes "$work/corpus" -- serumpun demo-corpus --out "$work/corpus"
assign find-splits "$work/corpus"

stage learn --writes "$work/lexicon-model" --editable --reads "$work/corpus" -- \
  serumpun learn "${train[@]}" --valid "${valid[@]}" --test "${test[@]}" --directions "$directions" \
  --model "$work/lexicon-model"

prepare_data --lowercase
[[ -n $pretrained ]] || train_options=(--encoder-embed-dim 128 --encoder-ffn-embed-dim 256)
train_options+=(--max-tokens 600)
whole_run

source_text=$(head -n 1 "$work/data/test.1.ind.txt")
echo
echo "Source (ind):      $source_text"
echo "Translation (jav): $(serumpun translate "$work/lexicon-model" --to jav <<<"$source_text")  (by the lexicons)"
echo "Translation (jav): $(serumpun translate "${runs[0]}/model" --to jav --engine network <<<"$source_text")  (by the network)"
echo "Reference (jav):   $(head -n 1 "$work/data/test.1.jav.txt")"
