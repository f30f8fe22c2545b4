# shellcheck shell=bash
# The stages that all recipes share. Written for bash 3.2, where `set -u` trips on empty arrays.
set -eo pipefail

recipes=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
recipe=$(basename "$0" .sh)
if [[ -n $SERUMPUN_BIN ]]; then
  PATH=$SERUMPUN_BIN:$PATH
elif ! command -v serumpun >/dev/null; then
  PATH=$recipes/../.venv/bin:$PATH
fi
export PYTHONWARNINGS=${PYTHONWARNINGS:-ignore}

command_line="serumpun recipe $recipe$(for word in "$@"; do printf ' %q' "$word"; done)"
work='' languages='' pretrained='' max_update='' launcher='' method=cll+tlp augment=all seed=1 beam=4 jobs=1
directions='' test_directions='' upstream='' start_from='' second_stage='' large_profile=large training_pairs=''
train_options=() pack_options=() user_options=() generate_options=() score_options=()
dictionary=() columns='' encoding=utf-8

# shellcheck disable=SC2034 # for the recipes that read the user's files
READING_HELP='  --columns H=L,...      the languages of columns with other headers
  --encoding NAME        of all the files (default: utf-8)'
COMMON_HELP='  --work DIR             where everything is written; run again to resume
  --method NAME          base, tlp, cll or cll+tlp
  --augment NAME         synthetic pairs for all directions, the supervised ones, or none
  --pretrained NAME      a hub name or a folder to fine-tune, instead of training from scratch
  --seed N               default: 1
  --max-update N         length of training
  --beam N               for the test set (default: 4)
  --launcher COMMAND     starts fairseq-train, as in "torchrun --nproc-per-node 8 --no-python"
  -- OPTION...           passed on to fairseq-train, such as --target-tag both or --train-only-new'

die() {
  echo "error: $*" >&2
  exit 1
}

one_of() { # one_of OPTION VALUE CHOICE...
  local option=$1 value=$2 choice
  shift 2
  for choice in "$@"; do [[ $value != "$choice" ]] || return 0; done
  die "$option must be one of: $*. Found '$value'."
}

# parse_options "SINGLE NAMES" "LIST NAMES" ARGUMENT...: sets a variable or an array for each --name.
parse_options() {
  local singles=" work method augment pretrained seed max_update beam launcher $1 " lists=" $2 " name
  shift 2
  while (($#)); do
    case $1 in
      -h | --help)
        usage
        echo "$COMMON_HELP"
        exit
        ;;
      --) shift && user_options=("$@") && break ;;
      --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
      *)
        name=${1#--} && name=${name//-/_}
        [[ $1 == --* && $name =~ ^[a-z_]+$ && $singles$lists == *" $name "* ]] || die "unknown option '$1'. See --help."
        [[ $# -gt 1 && $2 != --* ]] || die "$1 needs a value."
        shift
        if [[ $singles == *" $name "* ]]; then
          printf -v "$name" %s "$1" && shift
        else
          while [[ $# -gt 0 && $1 != --* ]]; do eval "$name+=(\"\$1\")" && shift; done
        fi
        ;;
    esac
  done
  [[ -n $work ]] || die "name a folder for the results, with --work DIR. See --help."
  one_of --method "$method" base tlp cll cll+tlp
  one_of --augment "$augment" all supervised none
  [[ $augment != none || ${#dictionary[@]} == 0 ]] || die "a dictionary acts through the lexicons, and --augment none has none."
  [[ $seed =~ ^[0-9]{1,6}$ ]] || die "--seed must be a whole number of up to six digits."
  [[ ${max_update:-1},$beam =~ ^[1-9][0-9]*,[1-9][0-9]*$ ]] || die "--max-update and --beam must be whole numbers above 0."
  command -v serumpun >/dev/null || die "serumpun is not installed. Run 'make install' in the checkout."
  python=$(dirname "$(command -v serumpun)")/python
  [[ -x $python ]] || python=python3
  command -v fairseq-train >/dev/null || die "fairseq is not installed. On Python 3.10, run: conda install -c conda-forge fairseq"
}

# Makes --work ours, for as long as this script or any stage that it started is alive.
claim_work() {
  local name
  if [[ ! -d $work/.stages ]]; then
    for name in checkpoints checkpoints.previous hyp runs lexicons.json results.json analysis.json report.html tables; do
      [[ ! -e $work/$name ]] || die "$work/$name was not made by a recipe, and would be replaced. Choose another --work."
    done
  fi
  [[ ! -e $work || -d $work ]] || die "--work $work is a file. Name a folder."
  [[ $work == /* ]] || work=$PWD/$work
  [[ $work != *[:\\]* && $work != *\$\{* ]] || die "fairseq cannot use a path with :, \\ or \${ in it. Choose another --work."
  mkdir -p "$work/.stages"
  work=$(cd "$work" && pwd)
  run=$work
  exec 9>"$work/.stages/lock"
  # A run that was just killed can take a moment to end.
  "$python" -I -c 'import fcntl, signal, sys
signal.signal(signal.SIGALRM, lambda *_: sys.exit(1))
signal.alarm(3)
fcntl.flock(9, fcntl.LOCK_EX)' 2>/dev/null || die "another run is using $work. Wait for it, or choose another --work."
}

checksum() { # of files and folders, wherever they lie. They need not exist
  local path
  for path in "$@"; do
    if [[ -d $path ]]; then
      (CDPATH='' cd -- "$path" && find -L . -type f ! -name .DS_Store -exec cksum {} + | LC_ALL=C sort)
    elif [[ -f $path ]]; then
      cksum <"$path"
    fi
  done | cksum
}

# Makes the stages that follow depend on these files and folders.
depend_on() { upstream=$upstream$(checksum "$@"); }

# stage NAME OUTPUT COMMAND...: skipped if the same command, after the same earlier stages, left this OUTPUT.
stage() {
  local name=$1 output=$2 stamp=$run/.stages/$1 started=$SECONDS
  shift 2
  upstream=$(printf '%s\n' "$upstream" "${@//"$work"/}" | cksum) # without $work, so that the folder can move
  if [[ -f $stamp.done && $(<"$stamp.done") == "$upstream $(checksum "$output")" ]]; then
    echo "[$name] up to date"
    return
  fi
  echo "[$name]"
  mkdir -p "$run/.stages"
  rm -f "$stamp.done"
  # Results of other settings must not outlive the stages that made them.
  [[ $name == analyse || $name == report ]] || rm -f "$run/results.json" "$run/analysis.json" "$run/report.html"
  "$@"
  echo $((SECONDS - started)) >"$stamp.seconds"
  echo "$upstream $(checksum "$output")" >"$stamp.done"
}

describe() { "$python" -I -m serumpun.describe "$@"; }

download() { # download URL FILE [OPTION...]
  serumpun download "$1" --out "$work/downloads/$2" "${@:3}"
}

prepare_data() { # prepare_data OPTION...: makes data/, and pretrained/ if there is a model to start from
  local options=("$@" --columns "$columns" --encoding "$encoding" --out "$work/data")
  [[ -z $languages ]] || options+=(--languages "$languages")
  if [[ -n $pretrained ]]; then
    depend_on "$pretrained"
    options+=(--adapt "$pretrained" --adapted-out "$work/pretrained")
    start_from=$work/pretrained
    [[ -d $start_from ]] || rm -f "$run/.stages/prepare.done"
  fi
  stage prepare "$work/data" serumpun prepare "${options[@]}"
  # Only the prepared text counts from here, so a corpus that was merely moved or saved again costs no training.
  upstream=$(checksum "$work"/data/*.{txt,model} "$start_from")
}

# Prints fairseq-train's settings: those that suit the model and the data.
settings() {
  local name=real updates
  [[ $augment == none ]] || name=synthetic
  if [[ -n $start_from ]] && grep -Eq '"embed_dim": ([5-9][0-9]{2}|[0-9]{4})' "$start_from/model.json"; then
    name=$large_profile # 500 wide or more
  fi
  case $name in
    synthetic) # endless data, so no dropout
      updates=${max_update:-5000}
      echo --lr 2.5e-3 --max-tokens 1000 --dropout 0 --validate-interval 5
      grep -q '"unrelated": \[\]' "$run/lexicons.json" || echo --dropout 0.1 # some have real pairs only
      ;;
    real)
      updates=${max_update:-3000}
      echo --lr 3e-3 --max-tokens 1500 --dropout 0.15 --weight-decay 0.01 --save-interval 1000 \
        --validate-interval 1000000 --save-interval-updates $((updates / 6 + 1)) --keep-interval-updates 1
      ;;
    large)
      updates=${max_update:-4000}
      echo --lr 5e-5 --max-tokens 1000 --dropout 0.1 --weight-decay 0.01 --save-interval 1000 \
        --validate-interval 1000000 --save-interval-updates $((updates / 10 + 1)) --keep-interval-updates 1
      ;;
    hudi) # Table 7 of Hudi et al., with the defaults of transformers where it is silent
      local patience=15
      [[ $directions != centred ]] || patience=12
      updates=${max_update:-$training_pairs} # 20 epochs, in batches of 20
      echo --lr 1e-5 --batch-size 20 --dropout 0.1 --weight-decay 0.01 --adam-betas '(0.9,0.999)' --warmup-updates 0 \
        --label-smoothing 0 --max-epoch 20 --save-interval-updates 50 --keep-interval-updates 1 --patience $patience
      ;;
    mbart50) # fairseq's recipe for fine-tuning mBART-50, since Poncelas and Effendi give no settings
      updates=${max_update:-40000}
      echo --lr 3e-5 --lr-scheduler inverse_sqrt --warmup-updates 2500 --max-tokens 1024 --update-freq 2 --adam-eps 1e-6 \
        --dropout 0.3 --attention-dropout 0.1 --label-smoothing 0.2 --save-interval-updates 5000 --keep-interval-updates 1
      ;;
  esac
  if [[ -n $second_stage ]]; then # a short, gentle one
    updates=$((updates / 6 + 1))
    echo --save-interval-updates $((updates / 2 + 1)) --warmup-updates $((updates / 10 + 1))
    [[ $name != real && $name != synthetic ]] || echo --lr 8e-4
  elif [[ $name != hudi && $name != mbart50 ]]; then
    echo --warmup-updates $((updates / 25 + 1))
  fi
  echo --max-update "$updates"
}

explain_failure() { # explain_failure LOG
  grep '^error: ' "$1" | tail -n 1 | grep . >&2 || tail -n 20 "$1" >&2
  die "that stage failed. Its log is $1. Run the same command to resume."
}

show_progress() {
  local line updates='"num_updates": "([0-9]+)' loss='"nll_loss": "([0-9.]+)' bleu='"valid_bleu": "([0-9.]+)' update
  while IFS= read -r line; do
    if [[ $line == *"| train_inner |"* && $line =~ $updates ]]; then
      update=${BASH_REMATCH[1]}
      [[ ! $line =~ $loss ]] || echo "  update $update of $1, loss ${BASH_REMATCH[1]}, $((SECONDS / 60)) min"
    elif [[ $line =~ $bleu ]]; then
      echo "  validation BLEU ${BASH_REMATCH[1]}"
    elif [[ $line == *"| WARNING | fairseq_plugins"* ]]; then
      echo "  ${line##*| }"
    fi
  done
}

run_training() {
  local folder=$run/checkpoints start=() updates
  # Checkpoints are resumed only under the settings and the data that made them.
  if [[ ! -f $run/.stages/train.started || $(<"$run/.stages/train.started") != "$upstream" ]]; then
    if [[ -f $folder/checkpoint_last.pt ]]; then
      rm -rf "$folder.previous" && mv "$folder" "$folder.previous"
      echo "  the settings, the data or the checkpoint changed: starting again, with the old checkpoints in $folder.previous"
    fi
    rm -f "$folder"/checkpoint*.pt "$folder/train.log"
    echo "$upstream" >"$run/.stages/train.started"
  fi
  mkdir -p "$folder"
  read -r -a start <<<"$launcher"
  updates=$(printf '%s\n' "$@" | grep -x -A1 -e --max-update | tail -n 1)
  "${start[@]}" fairseq-train "$@" --user-dir "$(serumpun plugin-dir)" --log-interval $((updates / 40 + 1)) 2>&1 |
    tee -a "$folder/train.log" | show_progress "$updates" || explain_failure "$folder/train.log"
}

# Trains $run/model on `directions`.
train_model() {
  local options chosen=() lexicons=()
  [[ -z $directions ]] || chosen=(--directions "$directions")
  if [[ $augment != none ]]; then
    depend_on "${dictionary[@]}"
    stage lexicons "$run/lexicons.json" serumpun lexicons "$work/data" "${chosen[@]}" \
      ${dictionary[0]:+--dictionary} "${dictionary[@]}" --columns "$columns" --encoding "$encoding" \
      --out "$run/lexicons.json"
    if grep -q '"tables": {}' "$run/lexicons.json"; then
      echo "  no lexicon is of use, so training is on the real pairs alone"
      augment=none
    fi
  fi
  read -r -d '' -a options < <(settings) || true
  [[ $augment == none ]] || lexicons=(--lexicons "$run/lexicons.json") options+=(--augment "$augment")
  [[ $method == cll* ]] || options+=(--cll-layers none)
  [[ $method == *tlp ]] || options+=(--tlp-alpha 0)
  [[ -z $start_from ]] || options+=(--pretrained "$start_from")
  stage train "$run/checkpoints/checkpoint_best.pt" run_training "$work/data" \
    --task direction_translation --arch cll_mbart_small --criterion tlp_cross_entropy "${chosen[@]}" "${lexicons[@]}" \
    --optimizer adam --adam-betas '(0.9,0.98)' --lr-scheduler polynomial_decay --clip-norm 1 --seed "$seed" \
    --max-tokens-valid 8000 --batch-size-valid 1000 --best-checkpoint-metric bleu --no-epoch-checkpoints \
    --heartbeat-timeout 3600 --log-format json --save-dir "$run/checkpoints" \
    "${options[@]}" "${train_options[@]}" "${user_options[@]}"
  rm -f "$run/.stages/train.started"
  stage pack "$run/model" serumpun pack "$run/checkpoints/checkpoint_best.pt" --data "$work/data" \
    "${lexicons[@]}" "${pack_options[@]}" --out "$run/model"
}

# Copies these files to hyp/, in place of the last ones. People correct translations there, so edits are kept.
replace_hypotheses() {
  local sums=$run/.stages/hyp file name kept
  mkdir -p "$sums" "$run/hyp"
  for file in "$sums"/*.txt "$@"; do
    name=${file##*/}
    if [[ -f $sums/$name && $(<"$sums/$name") == "$(checksum "$run/hyp/$name")" ]]; then
      rm "$run/hyp/$name"
    elif [[ -f $run/hyp/$name ]]; then
      kept=$(mktemp "$run/hyp/$name.edited.XXXXXX") && mv "$run/hyp/$name" "$kept"
      echo "  hyp/$name was edited, and is kept as $kept"
    fi
    rm -f "$sums/$name"
  done
  for file in "$@"; do
    name=${file##*/}
    checksum "$file" >"$sums/$name"
    cp "$file" "$run/hyp/.partial-$name"
    mv "$run/hyp/.partial-$name" "$run/hyp/$name"
  done
}

run_generation() {
  local generated=$run/.stages/generated log=$run/checkpoints/generate.log
  rm -rf "$generated"
  fairseq-generate "$@" --hyp-dir "$generated" --user-dir "$(serumpun plugin-dir)" >"$log" 2>&1 || explain_failure "$log"
  show_progress '' <"$log"
  replace_hypotheses "$generated"/*.txt
  rm -r "$generated"
}

translate_test_set() {
  local options=("${generate_options[@]}")
  [[ -z $test_directions ]] || options+=(--directions "$test_directions")
  [[ ! -f $run/model/lexicons.json ]] || options+=(--lexicons "$run/model/lexicons.json")
  stage generate "$run/hyp" run_generation "$work/data" --task direction_translation \
    --path "$run/model/model.pt" --beam "$beam" --max-tokens 60000 --distributed-world-size 1 --quiet "${options[@]}"
}

score_run() { # score_run MODEL...
  local name options=("${score_options[@]}")
  for name in recipe directions method augment pretrained max_update beam seed; do
    [[ -z ${!name} ]] || options+=(--setting "$name=${!name}")
  done
  [[ ${#user_options[@]} == 0 ]] || options+=(--setting "options=${user_options[*]}")
  depend_on "$run/hyp"
  stage score "$run/results.json" write_scores --hyp "$run/hyp" --data "$work/data" --model "$@" --out "$run" "${options[@]}"
  cat "$run/.stages/scores.txt"
}

write_scores() {
  serumpun score "$@" --timings "$run/.stages" --setting "command=$command_line" >"$run/.stages/scores.txt"
}

analyse_run() {
  upstream='' && depend_on "$run/results.json"
  stage analyse "$run/analysis.json" serumpun analyse "$run"
}

report_runs() { # report_runs RUN...
  local folder
  upstream=''
  for folder in "$@"; do depend_on "$folder/results.json" "$folder/analysis.json"; done
  stage report "$run/report.html" serumpun report "$@" --out "$run/report.html" --tables "$run/tables"
}

# run_grid FUNCTION CELL...: calls FUNCTION on each cell, `jobs` at a time, each in a shell of its own.
run_grid() {
  local function=$1 lane lanes=() failed='' cells=("${@:2}") index
  [[ $jobs =~ ^[1-9][0-9]*$ ]] || die "--jobs must be a whole number above 0."
  for ((lane = 0; lane < jobs; lane++)); do
    (
      trap - INT # background shells ignore Ctrl-C
      ((jobs == 1)) || export OMP_NUM_THREADS=$((($(getconf _NPROCESSORS_ONLN) + jobs - 1) / jobs))
      for ((index = lane; index < ${#cells[@]}; index += jobs)); do
        ("$function" "${cells[index]}") | while IFS= read -r line; do echo "${cells[index]}: $line"; done
        # shellcheck disable=SC2181 # bash 3.2's -e ignores a pipeline, and || would turn -e off inside it
        (($? == 0)) || exit 1
      done
    ) &
    lanes+=($!)
  done
  for lane in "${lanes[@]}"; do wait "$lane" || failed=1; done
  [[ -z $failed ]] || exit 1
}

# From data/ to the report, in one folder.
whole_run() {
  train_model
  translate_test_set
  score_run "$run/model"
  analyse_run
  report_runs "$run"
}

# Sets `splits` to prepare's options for a folder of train, valid or dev, and test tables.
find_splits() {
  local split name path files
  splits=()
  [[ -d $1 ]] || die "--data $1 is not a folder."
  for split in train valid test; do
    files=()
    for path in "$1"/*; do
      name=$(basename "$path" | tr '[:upper:]' '[:lower:]')
      case $split:${name%%.*} in
        train:train | valid:valid | valid:validation | valid:dev | test:test | test:devtest) files+=("$path") ;;
      esac
    done
    [[ ${#files[@]} -gt 0 ]] || die "$1 has no $split file, such as $split.csv."
    depend_on "${files[@]}"
    splits+=("--$split" "${files[@]}")
  done
}

fetch_nusax() { # into $work/downloads
  local url=${NUSAX_URL:-https://raw.githubusercontent.com/IndoNLP/nusax/75b0be5d982348332509f296e10d9bf9cb66d60f/datasets/mt}
  download "$url/train.csv" train.csv --sha256 cf4276730de04f0cb3369c48b67d454f4aae52646315f19eb71b908f5dfaae0e
  download "$url/valid.csv" valid.csv --sha256 fd148ce931676460bb89ce94205f5cea3fb0fbd1fc4b561a016dc25ceb8e049a
  download "$url/test.csv" test.csv --sha256 0082161de28a0a17a85fc6e02fc07a2e2514d8dd7f344ead95a88aa86dc706cc
}
