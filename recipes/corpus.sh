#!/usr/bin/env bash
# shellcheck source=recipes/common.sh
source "$(dirname "$0")/common.sh"

usage() {
  cat <<'END'
Usage: corpus.sh --work DIR --train FILE... [OPTION...]
Trains a translator on your own corpus, and scores it. Defaults: --method cll+tlp --augment all.

  --train FILE...        tables with a column per language, or line-aligned files such as train.ind
  --valid FILE...        default: held out from --train
  --test FILE...         default: held out from --train
  --dictionary FILE...   word lists, with a column per language
  --languages L,L,...    which to use, the central one first (default: all that are found)
  --directions LIST      which pairs to train on (default: all that the corpus has)
END
  more_text_help
  reading_help
  common_help
}

parse_options "$@"
[[ ${#train[@]} -gt 0 ]] || die "give the corpus with --train FILE... See --help."
claim_work

prepare_data --lowercase auto
whole_run
echo "Translate with: serumpun translate $(printf %q "${runs[0]}/model") --to LANGUAGE FILE"
