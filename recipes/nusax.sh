#!/usr/bin/env bash
# shellcheck source=recipes/common.sh
source "$(dirname "$0")/common.sh"

usage() {
  cat <<'END'
Usage: nusax.sh --work DIR [OPTION...]
Trains one model on NusaX, translates every direction, and scores it (Hudi et al., 2024).
Defaults: --setup perimeter --method cll+tlp --augment all.

  --data DIR             holds train, valid and test files, NusaX's or your own (default: download NusaX)
  --setup NAME           the supervised directions: centred, perimeter or all
  --languages L,L,...    the central one first, then the ring; or all (default: ind,sun,ban,mad,jav)
  --dictionary FILE...   word lists to add, such as NusaX's lexicon folder
END
  more_text_help
  reading_help
  common_help
}

data='' setup=perimeter languages=ind,sun,ban,mad,jav
parse_options "$@"
one_of --setup "${setup/centered/centred}" centred perimeter all
directions=${setup/centered/centred}
[[ $languages != all ]] || languages=ind,sun,ban,mad,jav,ace,bjn,bug,min,nij,bbc,eng
claim_work

[[ -n $data ]] || fetch_nusax
assign find-splits "${data:-$work/downloads}"
# The paper's tokeniser lower-cases, so its scores ignore case.
score_options=(--lowercase)
if [[ -n $pretrained && $augment == none ]]; then
  large_profile=hudi
  generate_options=(--max-len-a 0 --max-len-b 128 --beam-margin inf) # the paper's plain beam search
fi
prepare_data --lowercase
whole_run
