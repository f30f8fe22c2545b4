#!/usr/bin/env bash
# shellcheck source=recipes/common.sh
source "$(dirname "$0")/common.sh"

usage() {
  cat <<'END'
Usage: ablation.sh --work DIR --nusawrites DIR [OPTION...]
Table 1 of Hudi et al. in miniature. Pre-trains on text that is 98.5% Indonesian, with no Balinese or
Madurese, then fine-tunes Base, TLP, CLL and CLL+TLP on NusaX in both set-ups. With --pretrained, it
fine-tunes that model instead. --max-update sizes every stage; the grid sets --method, --augment and --seed.

  --nusawrites DIR       holds NusaWrites' nusa_kalimat-mt-jav-train.csv and nusa_kalimat-mt-sun-train.csv
  --data DIR             NusaX's train.csv, valid.csv and test.csv (default: download them)
END
  common_help
}

data='' nusawrites='' max_update=1000 beam=1 languages=ind,sun,ban,mad,jav
parse_options "$@"
[[ -n $pretrained || -d $nusawrites ]] || die "give NusaWrites' folder with --nusawrites DIR. See --help."
claim_work

[[ -n $data ]] || fetch_nusax
assign find-splits "${data:-$work/downloads}"
if [[ -z $pretrained ]]; then
  bash "$recipes/pretrain.sh" --work "$work/pretraining" --max-update "$max_update" --languages ind,jav,sun \
    --text "$nusawrites"/nusa_kalimat-mt-{jav,sun}-train.csv "${train[@]}" --valid "${valid[@]}" --test "${test[@]}" \
    --columns 'ind_text=ind,tgt_text=*' --weights ind=98.5,jav=0.75,sun=0.75 --vocab-size 3000 --case lower \
    ${prepare_only:+--prepare-only} -- --lr 2e-3
  [[ -z $prepare_only ]] || exit 0
  pretrained=$work/pretraining/model
fi
# shellcheck disable=SC2119 # it takes no options here
prepare_data

cell() { # cell SETUP METHOD AUGMENT SEED
  read -r directions method augment seed <<<"$1"
  run=$work/runs/$directions-$method-seed$seed
  # The lexicons' draft would hide the very mistakes that the methods are meant to cure.
  pack_options=(--draft-weight 0) train_options=(--validate-interval 1000) score_options=(--lowercase)
  if [[ $augment == none ]]; then # a few passes over the real pairs, after which it only overfits
    run=$work/runs/$directions-$method-plain-seed$seed max_update=$((max_update / 3 + 1))
    train_options=(--lr 2e-3 --save-interval-updates $((max_update / 2 + 1)))
  fi
  train_model
  translate_test_set
  score_run "$run/model"
  [[ $seed != 1 ]] || analyse_run
}

cells=()
for setup in perimeter centred; do cells+=("$setup "{base,cll,tlp,cll+tlp}" supervised 1"); done
cells+=("perimeter "{base,cll}" supervised "{2,3} {perimeter,centred}" "{base,cll}" none 1")
run_grid cell "${cells[@]}"
report_runs "$work"/runs/{centred,perimeter}-{base,tlp,cll,cll+tlp}-seed* "$work"/runs/*-plain-seed1
cat "$work/tables/comparison.md"
