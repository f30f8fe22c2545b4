#!/usr/bin/env bash
# shellcheck source=recipes/common.sh
source "$(dirname "$0")/common.sh"

usage() {
  cat <<'END'
Usage: massive.sh --work DIR --data DIR [OPTION...]
A small stand-in for ccmatrix.sh's corpora: MASSIVE, with a quarter as much Japanese-Malay as
Japanese-Indonesian, as in the paper. Trains from scratch, unless you give --pretrained.

  --data DIR             train.tsv, dev.tsv and test.tsv, with the columns utterance_id, en, id, ms, ja
  --strategy NAME        as for ccmatrix.sh (default: all)
  --back-translate       turn the Malay sentences that have no Japanese here into tagged pairs
END
  common_help
}

data='' strategy=all method=base augment=none beam=''
parse_options "$@"
[[ $(head -n 1 "$data/train.tsv" | cut -f 2-5) == $'en\tid\tms\tja'* ]] || die "--data must hold MASSIVE's train.tsv. See --help."
claim_work

cut_tables() { # cut_tables MASSIVE OUT
  mkdir -p "$2"
  cp -f "$1/dev.tsv" "$1/test.tsv" "$2"
  cut -f 3,5 "$1/train.tsv" >"$2/train.id-ja.tsv"
  cut -f 4,5 "$1/train.tsv" | awk 'NR % 4 == 1' >"$2/train.ms-ja.tsv"
  cut -f 4 "$1/train.tsv" | awk 'NR % 4 != 1' >"$2/unused.ms"
  cut -f 2-4 "$1/train.tsv" >"$2/train.en-id-ms.tsv"
}

tables=$work/.stages/massive
cut_tables "$data" "$tables"

[[ -n $pretrained ]] || max_update=${max_update:-1600} beam=${beam:-1}
options=(${max_update:+--max-update "$max_update"} --strategy "$strategy" --jobs "$jobs" --method "$method")
options+=(--augment "$augment" --seed "$(IFS=, && echo "${seeds[*]}")" ${beam:+--beam "$beam"})
if [[ -n $pretrained ]]; then
  options+=(--pretrained "$pretrained")
else
  options+=(--vocab-size 4000)
  user_options=(--encoder-embed-dim 128 --encoder-ffn-embed-dim 256 --max-tokens 1000 --dropout 0.1 "${user_options[@]}")
fi
user_options=(--valid-size 400 "${user_options[@]}")
options+=(${launcher:+--launcher "$launcher"} ${profile:+--profile "$profile"} ${prepare_only:+--prepare-only})
[[ -z $back_translate ]] || options+=(--mono "$tables/unused.ms" --back-translate)
exec bash "$recipes/ccmatrix.sh" --work "$work" --data "$tables" "${options[@]}" -- "${user_options[@]}"
