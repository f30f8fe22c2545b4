# shellcheck shell=bash
# How the recipes reach serumpun/experiment/, which parses their options, skips finished stages and runs grids.
# Written for bash 3.2, where `set -u` trips on empty arrays.
# shellcheck disable=SC2154,SC2034 # the variables are common.sh's

if [[ -n $SERUMPUN_BIN ]]; then
  PATH=$SERUMPUN_BIN:$PATH
elif ! command -v serumpun >/dev/null; then
  PATH=$recipes/../.venv/bin:$PATH
fi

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

assign() { # assign TOOL ARGUMENT...: sets the variables that the tool answers with
  local assignments
  assignments=$(serumpun recipe-tool "$@")
  eval "$assignments"
}

# Sets a variable for each option that the recipe's `usage` lists: `max_update` for --max-update.
read_options() {
  local word
  for word in "$@"; do
    [[ $word != -- ]] || break
    [[ $word != -h && $word != --help ]] || { usage && exit; }
  done
  command -v serumpun >/dev/null || die "serumpun is not installed. Run 'make install' in the checkout."
  recipe_command="serumpun recipe $recipe$(for word in "$@"; do printf ' %q' "$word"; done)"
  assign options "$(usage)" "$@"
}

# Makes --work ours, for as long as this script or any stage that it started is alive.
claim_work() {
  assign make-work "$work"
  exec 9>"$work/.stages/lock"
  serumpun recipe-tool lock "$work" 9
  run=$work prepared=$work/data
}

# stage NAME [--reads PATH...] --writes PATH -- COMMAND...: prints and runs the command, unless it is up to date.
stage() {
  serumpun recipe-tool stage --work "$work" --run "$run" --recipe-command "$recipe_command" "$@"
}

# run_grid FUNCTION CELL...: calls FUNCTION on each cell, `jobs` at a time, each in a copy of this shell.
run_grid() {
  local copy
  # shellcheck disable=SC2046 # our variables are those in lower case
  copy=$(declare -p $(compgen -v | LC_ALL=C grep '^[a-z]') 2>/dev/null; declare -f)
  serumpun recipe-tool grid "$jobs" "${@:2}" -- "$BASH" -eo pipefail -c "$copy; $1 \"\$1\"" "$0"
}
