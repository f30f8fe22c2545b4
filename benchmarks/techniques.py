"""What each technique adds to the lexicons' draft, as mean BLEU on NusaX's validation set.

Usage: python benchmarks/techniques.py NUSAX_RUN NUSAX_DIR NUSAWRITES_DIR

NUSAX_RUN is the --work folder of recipes/nusax.sh --setup perimeter. The dictionary is NusaX's own.
The monolingual text is NusaWrites' paragraphs and training sentences, which have no Balinese.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from unittest import mock

from measure import measure

from fairseq_plugins.core.bleu import bleu_metric
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.lexicon import search
from fairseq_plugins.lexicon.family import Table
from fairseq_plugins.lexicon.lexicons import Lexicons
from preprocess.lexicon.word_for_word import WordForWord


def main(run: Path, nusax: Path, nusawrites: Path) -> None:
    manifest, whole = Manifest.load(run / "data"), Lexicons.load(run / "lexicons.json")

    def show(name: str, system: Lexicons | WordForWord) -> None:
        scores: dict[bool, list[float]] = {True: [], False: []}
        for direction in manifest.directions("valid"):
            sources, references = zip(*manifest.pairs("valid", direction), strict=True)
            output = system.translate_lines(sources, direction)
            scores[direction in whole.tables].append(bleu_metric(None, True).corpus_score(output, [references]).score)
        print(f"{name:50} supervised {fmean(scores[True]):.2f}, other {fmean(scores[False]):.2f}", flush=True)

    unmoved = {direction: Table(table.words) for direction, table in whole.tables.items()}
    show("word for word", WordForWord(manifest, list(whole.tables)))
    with mock.patch.object(search, "_FLUENCY_WEIGHT", 0):
        show("monotone alignment, phrases, multiplied lexicons", counted := replace(whole, tables=unmoved, ranker=()))
    show("+ the target's bigrams", counted)
    show("+ ranked guesses", replace(whole, tables=unmoved))
    show("+ word order: the default", whole)
    text = f"'{nusawrites}'/nusa_alinea* '{nusawrites}'/nusa_kalimat-mt-{{jav,sun,mad}}-train.csv"
    splits = " ".join(f"--{split} '{nusax / split}.csv'" for split in ("train", "valid", "test"))
    commands = {
        "the default with a dictionary": f"serumpun lexicons '{run}/data' --dictionary '{nusax}/lexicon'",
        "the default with monolingual text": f"""serumpun prepare {splits} --languages {",".join(manifest.languages)} \
            --mono {text} --columns 'text=*,tgt_text=*,ind_text=ind' --max-length 5000 --out data
            serumpun lexicons data""",
    }
    for name, command in commands.items():
        with tempfile.TemporaryDirectory() as scratch:
            measure(f"{command} --directions perimeter --out lexicons.json", Path(scratch))
            show(name, Lexicons.load(Path(scratch) / "lexicons.json"))


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
