#!/usr/bin/env bash
# shellcheck source=recipes/common.sh
source "$(dirname "$0")/common.sh"

usage() {
  cat <<'END'
Usage: demo.sh --work DIR [OPTION...]
Runs the stages of nusax.sh on the built-in corpus, an invented family of five languages.

END
  common_help
}

max_update=600 directions=perimeter
parse_options "$@"
claim_work

stage corpus --writes "$work/corpus" -- serumpun demo-corpus --out "$work/corpus"
assign find-splits "$work/corpus"
prepare_data --lowercase
[[ -n $pretrained ]] || train_options=(--encoder-embed-dim 128 --encoder-ffn-embed-dim 256)
train_options+=(--max-tokens 600)
whole_run

source_text=$(head -n 1 "$work/data/test.1.ind.txt")
echo
echo "Source (ind):      $source_text"
echo "Translation (jav): $(serumpun translate "${runs[0]}/model" --to jav <<<"$source_text")"
echo "Reference (jav):   $(head -n 1 "$work/data/test.1.jav.txt")"
