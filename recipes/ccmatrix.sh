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
  --jobs N               runs of the grid to train at once (default: 1)
END
  echo "$READING_HELP"
}

STRATEGIES=(onedirect oneconcat multdirect multpart multfull-id-ms multfull-ms-id multfull)
strategy='' finetune=none data='' languages=ja,id,ms,en min_score='' vocab_size='' jobs=1 method=base augment=none
parse_options "strategy finetune data languages min_score vocab_size jobs columns encoding" "" "$@"
one_of --strategy "$strategy" "${STRATEGIES[@]}" all
one_of --finetune "$finetune" none joint each
[[ $strategy != onedirect || $finetune == none ]] || die "onedirect has no second stage."
claim_work

codes=$(describe codes "$languages")
{ read -r src first second extra && read -r opus_src opus_first opus_second opus_extra; } <<<"$codes"
[[ -n $second ]] || die "--languages needs a source and two targets."
languages=$first,$second,$src # the first is central, and lends its tag to languages that the model lacks
pairs=("$opus_src $opus_first" "$opus_src $opus_second")
if [[ $strategy == multpart || $strategy == all ]]; then
  [[ -n $extra ]] || die "multpart needs a fourth language in --languages."
  languages=$languages,$extra
  pairs+=("$opus_extra $opus_first" "$opus_extra $opus_second")
fi
[[ $strategy != multfull* && $strategy != all ]] || pairs+=("$opus_first $opus_second")

opus_name() { printf '%s\n%s\n' "${1% *}" "${1#* }" | sort | paste -s -d - -; }

fetch_corpora() {
  local pair name opus=${OPUS_URL:-https://object.pouta.csc.fi}
  for pair in "${pairs[@]}"; do
    name=$(opus_name "$pair")
    download "$opus/OPUS-CCMatrix/v1/moses/$name.txt.zip" "CCMatrix.$name.txt.zip"
    [[ $pair != "$opus_src "* ]] || download "$opus/OPUS-TED2020/v1/moses/$name.txt.zip" "TED2020.$name.txt.zip"
  done
  download "${FLORES_URL:-https://dl.fbaipublicfiles.com/flores101/dataset/flores101_dataset.tar.gz}" flores101_dataset.tar.gz
  data=$work/downloads pretrained=${pretrained:-facebook/mbart-large-50}
}

# The archives may lie anywhere under --data. Their members say which corpus and pair they hold.
find_archives() {
  local pair archive train=() valid=() test
  while IFS= read -r archive; do
    for pair in "${pairs[@]}"; do
      case $("$python" -I -m zipfile -l "$archive" 2>/dev/null || echo damaged) in
        damaged) die "$archive is damaged or cut short. Delete it or download it again." ;;
        *"CCMatrix.$(opus_name "$pair")."*) train+=("$archive") ;;
        *"TED2020.$(opus_name "$pair")."*) valid+=("$archive") ;;
      esac
    done
  done < <(find -L "$data" -name '*.zip' | sort)
  test=$(find -L "$data" -type d -name devtest | sort | tail -n 1)
  archive=$(find -L "$data" -name 'flores*.tar.gz' | sort | tail -n 1)
  if [[ -z $test && -n $archive ]]; then
    serumpun download --out "$archive" --unpack "$work/flores" "$archive"
    test=$(find "$work/flores" -type d -name devtest)
  fi
  [[ ${#train[@]} -gt 0 && ${#valid[@]} -gt 0 && -n $test ]] ||
    die "$data must hold CCMatrix and TED2020 zips for these languages, and FLORES's archive or its devtest folder."
  depend_on "${train[@]}" "${valid[@]}" "$test"
  splits=(--train "${train[@]}" --valid "${valid[@]}" --test "$test")
}

[[ -n $data ]] || fetch_corpora
if [[ -n $(find -L "$data" -name '*.zip' 2>/dev/null) ]]; then find_archives; else find_splits "$data"; fi
[[ -z $min_score ]] || splits+=(--min-score "$min_score")
[[ -z $vocab_size ]] || splits+=(--vocab-size "$vocab_size")
prepare_data "${splits[@]}"

wanted="$src-{$first,$second}" large_profile=mbart50
describe pairs "$work/data" "$wanted" test >/dev/null # so that a missing test set stops the run before the training
layout=(--source-tag --target-tag decoder --valid-size 2000)

jointly() { # jointly FOLDER DIRECTIONS OPTION...
  run=$1 directions=$2 test_directions=$wanted train_options=("${layout[@]}" --valid-directions "$wanted" "${@:3}")
  train_model
  translate_test_set
  score_run "$run/model"
}

separately() { # separately FOLDER: a model for each target, scored as one run
  local target before=$upstream after=''
  for target in "$first" "$second"; do
    run=$1/$target upstream=$before directions=$src-$target test_directions=$src-$target train_options=("${layout[@]}")
    train_model
    translate_test_set
    after=$after$upstream
  done
  run=$1 upstream=$after directions=$wanted
  replace_hypotheses "$run/$first/hyp/$src-$first.txt" "$run/$second/hyp/$src-$second.txt"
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
  start_from=$run/model second_stage=1
  score_options+=(--setting "finetune=$1")
  if [[ $1 == joint ]]; then jointly "$2" "$wanted"; else separately "$2"; fi
)

grid_row() { # the rows of Tables 4 and 5
  first_stage "$1" "$work/runs/$1"
  case $1 in multpart | multfull*) second_stage joint "$work/runs/$1+joint" ;; esac
  case $1 in multdirect | multpart | multfull) second_stage each "$work/runs/$1+each" ;; esac
}

if [[ $strategy == all ]]; then
  run_grid grid_row "${STRATEGIES[@]}"
  runs=()
  for name in "${STRATEGIES[@]}"; do
    for folder in "$work/runs/$name"{,+joint,+each}; do [[ ! -f $folder/results.json ]] || runs+=("$folder"); done
  done
  report_runs "${runs[@]}"
  printf '\nTable 4: the strategies\n' && grep -Ev '^\| mult(part|full)\+each' "$work/tables/comparison-by-direction.md"
  printf '\nTable 5: fine-tuning jointly or on each target\n'
  grep -E '^\|(:| System| onedirect| mult(part|full)[ +])' "$work/tables/comparison-by-direction.md"
  exit
elif [[ $finetune == none ]]; then
  first_stage "$strategy" "$work"
else
  first_stage "$strategy" "$work/runs/$strategy"
  second_stage "$finetune" "$work"
fi
run=$work
analyse_run
report_runs "$work"
