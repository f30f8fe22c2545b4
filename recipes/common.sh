# shellcheck shell=bash
# The steps of an experiment, which all recipes share. The settings of training are in conf/.
set -eo pipefail

recipes=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
recipe=$(basename "$0" .sh)
# shellcheck source=recipes/plumbing.sh
source "$recipes/plumbing.sh"

# The defaults of the options. A recipe may change them before it calls parse_options.
work='' method=cll+tlp augment=all pretrained='' profile='' max_update='' seed=1 beam=4 jobs=1 launcher=''
prepare_only='' back_translate='' languages='' directions='' columns='' encoding=utf-8
train=() valid=() test=() mono=() synthetic=() dictionary=() user_options=()

# What a recipe adds to the commands below.
test_directions='' start_from='' second_stage='' denoising='' large_profile=large
runs=() train_options=() pack_options=() generate_options=() score_options=()

reading_help() {
  cat <<'END'
  --columns H=L,...      the languages of columns with other headers
  --encoding [FILE=]NAME of one file, or of all (default: utf-8)
END
}

more_text_help() {
  cat <<'END'
  --mono FILE...         text without translations, for the subwords, the lexicons and their synthetic pairs
  --back-translate       also train the reverse directions, and with them turn --mono into tagged pairs
  --synthetic FILE...    pairs that a machine made elsewhere, for training only
END
}

common_help() {
  cat <<'END'
  --work DIR             where everything is written; run again to resume
  --method NAME          base, tlp, cll or cll+tlp
  --augment NAME         the lexicons' synthetic pairs for all directions, the supervised ones, or none
  --pretrained NAME      a hub name or a folder to fine-tune, instead of training from scratch
  --profile NAME         the settings: a name in recipes/conf, or a file like those (default: what suits the model)
  --max-update N         length of training (default: by the profile and the size of the corpus)
  --seed N,N,...         several give a run each under DIR/runs, and one report (default: 1)
  --jobs N               runs to train at once (default: 1)
  --beam N               for the test set
  --launcher COMMAND     starts fairseq-train, as in "torchrun --nproc-per-node 8 --no-python"
  --prepare-only         stop when the data is ready, which needs no GPU
  -- OPTION...           passed on to fairseq-train, such as --target-tag both or --train-only-new
END
}

parse_options() {
  read_options "$@"
  [[ -n $work ]] || die "name a folder for the results, with --work DIR. See --help."
  one_of --method "$method" base tlp cll cll+tlp
  one_of --augment "$augment" all supervised none
  [[ $augment != none || ${#dictionary[@]} == 0 ]] || die "a dictionary acts through the lexicons, and --augment none has none."
  command -v fairseq-train >/dev/null || die "fairseq is not installed. On Python 3.10, run: conda install -c conda-forge fairseq"
  plugin=(--user-dir "$(serumpun plugin-dir)" --task direction_translation)
  IFS=, read -r -a seeds <<<"$seed"
  seed=${seeds[0]}
}

download() { # download URL FILE [OPTION...]
  serumpun download "$1" --out "$work/downloads/$2" "${@:3}"
}

fetch_nusax() { # into $work/downloads
  local url=${NUSAX_URL:-https://raw.githubusercontent.com/IndoNLP/nusax/75b0be5d982348332509f296e10d9bf9cb66d60f/datasets/mt}
  download "$url/train.csv" train.csv --sha256 cf4276730de04f0cb3369c48b67d454f4aae52646315f19eb71b908f5dfaae0e
  download "$url/valid.csv" valid.csv --sha256 fd148ce931676460bb89ce94205f5cea3fb0fbd1fc4b561a016dc25ceb8e049a
  download "$url/test.csv" test.csv --sha256 0082161de28a0a17a85fc6e02fc07a2e2514d8dd7f344ead95a88aa86dc706cc
}

# prepare_data OPTION...: from the files in `train`, `valid`, `test`, `mono` and `synthetic` to data/.
prepare_data() {
  if [[ -n $back_translate ]]; then
    [[ ${#mono[@]} -gt 0 ]] || die "--back-translate needs text to translate. Give --mono FILE..."
    back_translate_mono "$@"
    [[ -z $prepare_only ]] || exit 0
    synthetic+=("$work"/back-translation/pairs/*)
  fi
  prepare_files "$@"
}

# Trains a model from the targets of `directions` to their sources, and has it translate the targets' --mono text.
back_translate_mono() (
  run=$work/back-translation prepared=$work/back-translation/data
  prepare_files "$@"
  directions=$(serumpun recipe-tool reverse-directions "$prepared" "$directions")
  train_model
  stage back-translate --writes "$run/pairs" --reads "$run/model" "${prepared_text[@]}" -- \
    serumpun recipe-tool back-translate "$run/model" "$prepared" "$directions" "$run/pairs"
)

# With a model to start from, pretrained/ is that model, fitted to the corpus.
prepare_files() {
  local options=("$@")
  [[ -z $languages ]] || options+=(--languages "$languages")
  if [[ -n $pretrained ]]; then
    start_from=$run/pretrained
    options+=(--adapt "$pretrained" --adapted-out "$start_from")
    [[ -d $start_from ]] || rm -f "$run"/.stages/prepare.*
  fi
  stage prepare --writes "$prepared" \
    --reads "${train[@]}" "${valid[@]}" "${test[@]}" "${mono[@]}" "${synthetic[@]}" ${pretrained:+"$pretrained"} -- \
    serumpun prepare ${train[0]:+--train} "${train[@]}" ${valid[0]:+--valid} "${valid[@]}" \
    ${test[0]:+--test} "${test[@]}" ${mono[0]:+--mono} "${mono[@]}" ${synthetic[0]:+--synthetic} "${synthetic[@]}" \
    ${columns:+--columns "$columns"} --encoding "$encoding" "${options[@]}" --out "$prepared"
  [[ -z $prepare_only ]] || exit 0
  # Later stages depend on the text alone, so a corpus that was merely moved or saved again costs no training.
  prepared_text=("$prepared"/*.{txt,model})
}

learn_lexicons() {
  stage lexicons --writes "$run/lexicons.json" --editable --reads "${prepared_text[@]}" "${dictionary[@]}" -- \
    serumpun lexicons "$prepared" ${directions:+--directions "$directions"} \
    ${dictionary[0]:+--dictionary} "${dictionary[@]}" ${columns:+--columns "$columns"} --encoding "$encoding" \
    --out "$run/lexicons.json"
}

# Trains $run/model on `directions`.
train_model() {
  local lexicons='' switches=() settings settings_file useful_lexicons
  if [[ $augment != none ]]; then
    learn_lexicons
    lexicons=$run/lexicons.json
  fi
  assign settings --conf "$recipes/conf" --data "$prepared" --directions "$directions" --parent "$start_from" \
    --lexicons "$lexicons" --profile "$profile" --for-large-parent "$large_profile" --max-update "$max_update" \
    --second-stage "$second_stage" --denoising "$denoising"
  if [[ -n $lexicons && $useful_lexicons == 0 ]]; then
    echo "  no lexicon is of use, so training is on the real pairs alone"
    lexicons='' augment=none
  fi
  [[ $method == cll* ]] || switches+=(--cll-layers none)
  [[ $method == *tlp ]] || switches+=(--tlp-alpha 0)

  echo "Settings: $settings_file"
  stage train --writes "$run/checkpoints/checkpoint_best.pt" --launcher "$launcher" \
    --reads "${prepared_text[@]}" ${lexicons:+"$lexicons"} ${start_from:+"$start_from"} -- \
    fairseq-train "$prepared" "${plugin[@]}" --arch cll_mbart_small --criterion tlp_cross_entropy "${switches[@]}" \
    ${directions:+--directions "$directions"} ${start_from:+--pretrained "$start_from"} \
    ${lexicons:+--lexicons "$lexicons" --augment "$augment"} --seed "$seed" --save-dir "$run/checkpoints" \
    "${settings[@]}" "${train_options[@]}" "${user_options[@]}"

  stage pack --writes "$run/model" --editable \
    --reads "$run/checkpoints/checkpoint_best.pt" "${prepared_text[@]}" ${lexicons:+"$lexicons"} -- \
    serumpun pack "$run/checkpoints/checkpoint_best.pt" --data "$prepared" ${lexicons:+--lexicons "$lexicons"} \
    "${pack_options[@]}" --out "$run/model"
}

translate_test_set() {
  local options=("${generate_options[@]}")
  [[ ! -f $run/model/lexicons.json ]] || options+=(--lexicons "$run/model/lexicons.json")
  stage generate --writes "$run/hyp" --reads "$run/model" "${prepared_text[@]}" -- \
    fairseq-generate "$prepared" "${plugin[@]}" --path "$run/model/model.pt" \
    ${test_directions:+--directions "$test_directions"} --beam "$beam" --max-tokens 60000 \
    --distributed-world-size 1 --quiet "${options[@]}" --hyp-dir "$run/hyp"
}

score_run() { # score_run MODEL...
  local name options=("${score_options[@]}")
  for name in recipe directions method augment pretrained profile max_update back_translate beam seed; do
    [[ -z ${!name} ]] || options+=(--setting "$name=${!name}")
  done
  [[ ${#user_options[@]} == 0 ]] || options+=(--setting "options=${user_options[*]}")
  stage score --writes "$run/results.json" --reads "$run/hyp" "$@" "${prepared_text[@]}" -- \
    serumpun score --hyp "$run/hyp" --data "$prepared" --model "$@" --out "$run" "${options[@]}"
}

analyse_run() {
  stage analyse --writes "$run/analysis.json" --reads "$run/results.json" -- serumpun analyse "$run"
}

report_runs() { # report_runs RUN...
  local folder results=()
  for folder in "$@"; do results+=("$folder"/{results,analysis}.json); done
  stage report --writes "$work/report.html" --reads "${results[@]}" -- \
    serumpun report "$@" --out "$work/report.html" --tables "$work/tables"
}

one_run() { # one_run SEED
  seed=$1
  [[ ${#seeds[@]} == 1 ]] || run=$work/runs/$method-seed$seed
  train_model
  translate_test_set
  score_run "$run/model"
  analyse_run
}

# From data/ to the report. Sets `runs` to the folder of each seed.
whole_run() {
  if [[ ${#seeds[@]} == 1 ]]; then
    runs=("$work")
    one_run "$seed"
  else
    for seed in "${seeds[@]}"; do runs+=("$work/runs/$method-seed$seed"); done
    run_grid one_run "${seeds[@]}"
  fi
  report_runs "${runs[@]}"
}
