#!/usr/bin/env bash
# shellcheck source=recipes/common.sh
source "$(dirname "$0")/common.sh"

usage() {
  cat <<'END'
Usage: massive.sh --work DIR --data DIR [OPTION...]
A small stand-in for ccmatrix.sh's corpora: MASSIVE, with a quarter as much Japanese-Malay as
Japanese-Indonesian, as in the paper. Trains from scratch.

  --data DIR             train.tsv, dev.tsv and test.tsv, with the columns utterance_id, en, id, ms, ja
  --strategy NAME        as for ccmatrix.sh (default: all)
  --jobs N               runs to train at once (default: 1)
END
}

data='' strategy=all jobs=1 method=base augment=none max_update=1600 beam=1
parse_options "data strategy jobs" "" "$@"
[[ $(head -n 1 "$data/train.tsv" | cut -f 2-5) == $'en\tid\tms\tja'* ]] || die "--data must hold MASSIVE's train.tsv. See --help."

claim_work
pairs=$work/.stages/massive
mkdir -p "$pairs"
cp -f "$data/dev.tsv" "$data/test.tsv" "$pairs"
cut -f 3,5 "$data/train.tsv" >"$pairs/train.id-ja.tsv"
cut -f 4,5 "$data/train.tsv" | awk 'NR % 4 == 1' >"$pairs/train.ms-ja.tsv"
cut -f 2-4 "$data/train.tsv" >"$pairs/train.en-id-ms.tsv"

options=(--strategy "$strategy" --jobs "$jobs" --method "$method" --augment "$augment" --seed "$seed" --beam "$beam")
if [[ -n $pretrained ]]; then
  options+=(--pretrained "$pretrained")
else
  options+=(--vocab-size 4000)
  user_options=(--encoder-embed-dim 128 --encoder-ffn-embed-dim 256 --max-tokens 1000 --dropout 0.1 --valid-size 400
    "${user_options[@]}")
fi
[[ -z $launcher ]] || options+=(--launcher "$launcher")
exec bash "$recipes/ccmatrix.sh" --work "$work" --data "$pairs" --max-update "$max_update" "${options[@]}" -- "${user_options[@]}"
