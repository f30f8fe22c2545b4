#!/usr/bin/env bash
# shellcheck source=recipes/common.sh
source "$(dirname "$0")/common.sh"

usage() {
  cat <<'END'
Usage: ccmatrix.sh --work DIR --strategy NAME [OPTION...]
Trains from one source into two similar targets (Poncelas and Effendi). Defaults: --method base --augment none.

  --strategy NAME        onedirect, oneconcat, multdirect, multpart, multfull-id-ms, multfull-ms-id,
                         multfull, or all for the paper's Tables 4 and 5
  --finetune HOW         a second stage on the wanted directions: none (default), joint or each
  --data DIR             OPUS zips with a FLORES folder, or train, dev and test tables
                         (default: download them, and start from mBART-50)
  --languages S,A,B,E    the source, the larger target, the smaller one, and multpart's
                         extra source (default: ja,id,ms,en)
  --min-score S          the lowest CCMatrix score to keep
  --vocab-size N         when training from scratch
END
  more_text_help
  reading_help
  common_help
}

strategies=(onedirect oneconcat multdirect multpart multfull-id-ms multfull-ms-id multfull)
strategy='' finetune=none data='' languages=ja,id,ms,en min_score='' vocab_size='' method=base augment=none
parse_options "$@"
one_of --strategy "$strategy" "${strategies[@]}" all
one_of --finetune "$finetune" none joint each
[[ $strategy != onedirect || $finetune == none ]] || die "onedirect has no second stage."

# The languages

codes=()
assign languages "$languages"
src=${codes[0]} first=${codes[1]} second=${codes[2]} extra=${codes[3]}
[[ -n $second ]] || die "--languages needs a source and two targets."
languages=$first,$second,$src # the first is central, and lends its tag to languages that the model lacks
wanted="$src-{$first,$second}"

opus_pair() { serumpun recipe-tool opus-pair "$1" "$2"; }

wanted_pairs=("$(opus_pair "$src" "$first")" "$(opus_pair "$src" "$second")")
pairs=("${wanted_pairs[@]}")
if [[ $strategy == multpart || $strategy == all ]]; then
  [[ -n $extra ]] || die "multpart needs a fourth language in --languages."
  languages=$languages,$extra
  pairs+=("$(opus_pair "$extra" "$first")" "$(opus_pair "$extra" "$second")")
fi
[[ $strategy != multfull* && $strategy != all ]] || pairs+=("$(opus_pair "$first" "$second")")
claim_work

# The data: CCMatrix to train, TED2020 to validate, FLORES to test

fetch_corpora() {
  local pair opus=${OPUS_URL:-https://object.pouta.csc.fi}
  for pair in "${pairs[@]}"; do
    download "$opus/OPUS-CCMatrix/v1/moses/$pair.txt.zip" "CCMatrix.$pair.txt.zip"
  done
  for pair in "${wanted_pairs[@]}"; do
    download "$opus/OPUS-TED2020/v1/moses/$pair.txt.zip" "TED2020.$pair.txt.zip"
  done
  download "${FLORES_URL:-https://dl.fbaipublicfiles.com/flores101/dataset/flores101_dataset.tar.gz}" flores101_dataset.tar.gz
  data=$work/downloads pretrained=${pretrained:-facebook/mbart-large-50}
}

find_archives() { # they may lie anywhere under --data
  local devtest flores
  assign find-opus-archives "$data" "${pairs[@]}"
  devtest=$(find -L "$data" -type d -name devtest | sort | tail -n 1)
  flores=$(find -L "$data" -name 'flores*.tar.gz' | sort | tail -n 1)
  if [[ -z $devtest && -n $flores ]]; then
    serumpun download --out "$flores" --unpack "$work/flores" "$flores"
    devtest=$(find "$work/flores" -type d -name devtest)
  fi
  [[ ${#train[@]} -gt 0 && ${#valid[@]} -gt 0 && -n $devtest ]] ||
    die "$data must hold CCMatrix and TED2020 zips for these languages, and FLORES's archive or its devtest folder."
  test=("$devtest")
}

[[ -n $data ]] || fetch_corpora
if [[ -n $(find -L "$data" -name '*.zip' 2>/dev/null) ]]; then find_archives; else assign find-splits "$data"; fi

layout=(--valid-size 2000)
[[ -n $pretrained ]] || layout+=(--source-tag --target-tag decoder) # as in mBART-50. A parent keeps its own
large_profile=mbart50 directions=$wanted train_options=("${layout[@]}")
prepare_data ${min_score:+--min-score "$min_score"} ${vocab_size:+--vocab-size "$vocab_size"}
serumpun recipe-tool require-pairs "$work/data" test "$wanted" # now, and not after days of training

# The strategies

jointly() { # jointly FOLDER DIRECTIONS OPTION...
  run=$1 directions=$2 test_directions=$wanted train_options=("${layout[@]}" --valid-directions "$wanted" "${@:3}")
  train_model
  translate_test_set
  score_run "$run/model"
}

separately() { # separately FOLDER: a model for each target, scored as one run
  local target
  for target in "$first" "$second"; do
    run=$1/$target directions=$src-$target test_directions=$src-$target train_options=("${layout[@]}")
    train_model
    translate_test_set
  done
  run=$1 directions=$wanted
  serumpun recipe-tool gather-hypotheses "$run" "$run/$first/hyp/$src-$first.txt" "$run/$second/hyp/$src-$second.txt"
  score_run "$run/$first/model" "$run/$second/model"
}

first_stage() { # first_stage STRATEGY FOLDER
  score_options=(--setting "strategy=$1")
  case $1 in
    onedirect) separately "$2" ;;
    oneconcat) jointly "$2" "$wanted" --tag-as "$second=$first" --sampling-temperature 1 ;;
    multdirect) jointly "$2" "$wanted" ;;
    multpart) jointly "$2" "{$src,$extra}-{$first,$second}" ;;
    multfull-id-ms) jointly "$2" "$wanted,$first-$second" ;;
    multfull-ms-id) jointly "$2" "$wanted,$second-$first" ;;
    multfull) jointly "$2" "$wanted,$first<->$second" ;;
  esac
}

second_stage() ( # second_stage HOW FOLDER: goes on from the run that has just finished
  start_from=$run/model second_stage=yes
  score_options+=(--setting "finetune=$1")
  if [[ $1 == joint ]]; then jointly "$2" "$wanted"; else separately "$2"; fi
)

second_stages() { # second_stages STRATEGY: those that were asked for or, in the whole grid, those of Tables 4 and 5
  if [[ $strategy != all ]]; then
    echo "${finetune#none}"
    return
  fi
  case $1 in multpart | multfull*) echo joint ;; esac
  case $1 in multdirect | multpart | multfull) echo each ;; esac
}

folder_of() { # folder_of SYSTEM SEED
  if [[ ${#seeds[@]} == 1 ]]; then echo "$work/runs/$1"; else echo "$work/runs/$1-seed$2"; fi
}

grid_row() { # grid_row "STRATEGY SEED"
  local name how
  read -r name seed <<<"$1"
  first_stage "$name" "$(folder_of "$name" "$seed")"
  for how in $(second_stages "$name"); do second_stage "$how" "$(folder_of "$name+$how" "$seed")"; done
}

whole_grid() { # whole_grid STRATEGY...
  local name how number rows=()
  for name in "$@"; do
    for number in "${seeds[@]}"; do
      rows+=("$name $number") runs+=("$(folder_of "$name" "$number")")
      for how in $(second_stages "$name"); do runs+=("$(folder_of "$name+$how" "$number")"); done
    done
  done
  run_grid grid_row "${rows[@]}"
  report_runs "${runs[@]}"
}

single_run() {
  if [[ $finetune == none ]]; then
    first_stage "$strategy" "$work"
  else
    first_stage "$strategy" "$work/runs/$strategy"
    second_stage "$finetune" "$work"
  fi
  run=$work
  analyse_run
  report_runs "$work"
}

if [[ $strategy == all ]]; then
  whole_grid "${strategies[@]}"
  printf '\nTable 4: the strategies\n'
  grep -Ev '^\| mult(part|full)\+each' "$work/tables/comparison-by-direction.md"
  printf '\nTable 5: fine-tuning jointly or on each target\n'
  grep -E '^\|(:| System| onedirect| mult(part|full)[ +])' "$work/tables/comparison-by-direction.md"
elif [[ ${#seeds[@]} -gt 1 ]]; then
  whole_grid "$strategy"
else
  single_run
fi
