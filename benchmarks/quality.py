"""How well `serumpun learn` translates, beside Thot and Apertium where they are installed.

Usage: python benchmarks/quality.py DATA_DIR [--valid] [--no-peers] [PART...]

DATA_DIR holds nusax/, nusawrites/, flores200/, ntrex/ and mono/ (wikipedia.ind and wikipedia.ban).
--valid scores the validation sets and FLORES dev, which are the only ones to tune on. The parts are:

nusax       BLEU in five languages, and which words are right and how sure, in reviews and in FLORES.
news        BLEU on FLORES, from NusaX and text without translations.
families    chrF2 from the first 500 pairs of FLORES dev, on the first 400 of devtest, and the time to learn.
curve       BLEU from 100 to 6,600 pairs of NusaTranslation's Madurese.
published   cased BLEU in NusaTranslation's four languages.
"""

import csv
import shutil
import subprocess
import tempfile
import time
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import permutations
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import thot_peer
from sacrebleu import BLEU, CHRF
from sklearn.metrics import roc_auc_score

import serumpun
from fairseq_plugins.core.directions import Direction, parse_directions
from fairseq_plugins.lexicon.lexicons import LEXICONS_FILE, Lexicons
from fairseq_plugins.text.sentence import Sentence
from fairseq_plugins.text.words import is_word

Columns = dict[str, list[str]]  # by language
NUSAX = {"ind": "indonesian", "sun": "sundanese", "ban": "balinese", "mad": "madurese", "jav": "javanese"}
FAMILIES = ("ind-zsm", "spa-ast", "hin-bho", "zul-xho", "tur-azj", "tha-lao")
APERTIUM_MODES = {"ind-zsm": "ind-zlm", "spa-ast": "spa-ast"}
TRAINING_PAIRS, VALIDATION_PAIRS, TEST_PAIRS = 500, 100, 400  # of FLORES


def read_table(path: Path, headers: dict[str, str]) -> Columns:
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return {language: [" ".join(row[header].split()) for row in rows] for language, header in headers.items()}


def cut(columns: Columns, rows: slice) -> Columns:
    return {language: lines[rows] for language, lines in columns.items()}


class Trained(NamedTuple):
    translator: serumpun.Translator
    folder: Path

    def translate(self, test: Columns, direction: Direction) -> list[str]:
        return self.translator.translate(test[direction.source], direction.target, direction.source)

    def bleu(self, test: Columns, directions: Sequence[Direction], lowercase: bool = True) -> float:
        metric = BLEU(lowercase=lowercase, force=True)
        return fmean(metric.corpus_score(self.translate(test, way), [test[way.target]]).score for way in directions)

    def judged_words(self, test: Columns, direction: Direction) -> Iterator["Judged"]:
        """A word is right if the reference has it."""
        lexicons = Lexicons.load(self.folder / LEXICONS_FILE)
        sources, references = (
            [Sentence.read(line, lexicons.orthography(name)) for line in test[name]] for name in direction
        )
        for source, words, reference in zip(sources, lexicons.translate(sources, direction), references, strict=True):
            for word in words:
                if is_word(word.text):
                    is_right = [set(text.split()) <= set(reference.words) for text in (word.text, *word.alternatives)]
                    is_known = lexicons.knows(source.words[word.start], direction)
                    kind = (
                        "capitalised"
                        if word.start and word.start in source.capitals
                        else "known"
                        if is_known
                        else "unknown"
                    )
                    yield Judged(kind, word.confidence, is_right[0], any(is_right))


class Judged(NamedTuple):
    kind: str
    confidence: float
    is_right: bool
    is_offered: bool  # as the word, or as an alternative


class Benchmark:
    def __init__(self, data: Path, scratch: Path, is_valid: bool, with_peers: bool) -> None:
        self.data, self.scratch, self.is_valid, self.with_peers = data, scratch, is_valid, with_peers
        self.split = "valid" if is_valid else "test"

    def learn(self, train: Columns, valid: Columns | None = None, **options: Any) -> Trained:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        for name, columns in (("train", train), ("valid", valid or {})):
            with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
        options |= {"languages": list(train), "valid": [folder / "valid.csv"] if valid else []}
        return Trained(serumpun.learn([folder / "train.csv"], folder / "model", **options), folder / "model")

    def read_flores(self, split: str, languages: Sequence[str]) -> Columns:
        paths = {name: next((self.data / "flores200" / split).glob(f"{name}_*")) for name in languages}
        return {name: path.read_text(encoding="utf-8").removesuffix("\n").split("\n") for name, path in paths.items()}

    def read_nusatranslation(self, language: str, split: str) -> Columns:
        path = self.data / "nusawrites" / f"nusa_kalimat-mt-{language}-{split}.csv"
        return read_table(path, {"ind": "ind_text", language: "tgt_text"})

    def nusax(self) -> None:
        train, test = (read_table(self.data / "nusax" / f"{split}.csv", NUSAX) for split in ("train", self.split))
        for setup in ("centred", "perimeter"):
            model, supervised = self.learn(train, directions=setup), parse_directions(setup, list(NUSAX))
            others = [Direction(*pair) for pair in permutations(NUSAX, 2) if pair not in supervised]
            print(f"NusaX {setup}: supervised {model.bleu(test, supervised):.2f}, other {model.bleu(test, others):.2f}")
            if setup == "centred":
                show_words(model, test, "NusaX")
                show_words(model, self.read_flores("dev" if self.is_valid else "devtest", ["ind", "jav"]), "FLORES")

    def news(self) -> None:
        headers = {name: NUSAX[name] for name in ("ind", "jav", "sun", "ban")}
        ntrex = shutil.copy(self.data / "ntrex" / "newstest2019-ref.ind.txt", self.scratch / "ntrex.ind")
        mono = [*sorted((self.data / "mono").glob("wikipedia.*")), ntrex]
        model = self.learn(read_table(self.data / "nusax" / "train.csv", headers), directions="centred", mono=mono)
        test = self.read_flores("dev" if self.is_valid else "devtest", list(headers))
        outward = [Direction("ind", name) for name in list(headers)[1:]]
        scores = [model.bleu(test, ways, lowercase=False) for ways in (outward, [way.reversed() for way in outward])]
        print(f"FLORES: from Indonesian {scores[0]:.2f}, into Indonesian {scores[1]:.2f}")

    def families(self) -> None:
        for direction in map(Direction.named, FAMILIES):
            dev = self.read_flores("dev", direction)
            train, rest = cut(dev, slice(TRAINING_PAIRS)), cut(dev, slice(TRAINING_PAIRS, None))
            test = rest if self.is_valid else cut(self.read_flores("devtest", direction), slice(TEST_PAIRS))
            outputs = {"copying": test[direction.source]}
            with showing_time(f"{direction} serumpun  learns both ways, with its report,"):
                model = self.learn(train, cut(rest, slice(VALIDATION_PAIRS)))
            outputs["serumpun"] = model.translate(test, direction)
            if self.with_peers:
                outputs |= self.peers(train, test[direction.source], direction)
            metrics = BLEU(lowercase=True, force=True), CHRF(lowercase=True)
            for name, lines in outputs.items():
                bleu, chrf = (metric.corpus_score(lines, [test[direction.target]]).score for metric in metrics)
                print(f"{direction} {name:9} BLEU {bleu:.2f}, chrF2 {chrf:.2f}", flush=True)

    def peers(self, train: Columns, lines: list[str], direction: Direction) -> dict[str, list[str]]:
        outputs = {}
        if thot_peer.IS_INSTALLED:
            pairs = list(zip(train[direction.source], train[direction.target], strict=True))
            with showing_time(f"{direction} Thot      learns one way"):
                thot = thot_peer.Thot(pairs, self.scratch / f"thot-{direction}")
            outputs["Thot"] = thot.translate(lines)
        if (mode := APERTIUM_MODES.get(str(direction))) and mode in apertium("-l", text=""):
            outputs["Apertium"] = apertium("-u", mode, text="\n".join(lines)).split("\n")[: len(lines)]
        return outputs

    def curve(self) -> None:
        train, valid, test = (self.read_nusatranslation("mad", split) for split in ("train", "valid", self.split))
        ways = parse_directions("all", list(train))
        for size in (100, 300, 1000, len(train["ind"])):
            step = len(train["ind"]) // size
            model = self.learn(cut(train, slice(0, size * step, step)), valid)
            print(f"{size} pairs of ind and mad: {model.bleu(test, ways):.2f}", flush=True)

    def published(self) -> None:
        for language in ("jav", "sun", "mad", "min"):
            train, valid, test = (
                self.read_nusatranslation(language, split) for split in ("train", "valid", self.split)
            )
            score = self.learn(train, valid).bleu(test, [Direction("ind", language)], lowercase=False)
            print(f"NusaTranslation ind-{language}: {score:.2f}", flush=True)


@contextmanager
def showing_time(what: str) -> Iterator[None]:
    started = time.process_time()
    yield
    print(f"{what} in {time.process_time() - started:.1f} core-seconds")


def apertium(*arguments: str, text: str) -> str:
    """Nothing, where it is not installed."""
    if not shutil.which("apertium"):
        return ""
    return subprocess.run(["apertium", *arguments], input=text, capture_output=True, text=True, check=True).stdout


def show_words(model: Trained, test: Columns, name: str) -> None:
    judged = list(model.judged_words(test, Direction("ind", "jav")))
    _, confidences, are_right, _ = zip(*judged, strict=True)
    print(f"  {name} ind-jav: AUC {roc_auc_score(are_right, confidences):.3f}")
    kinds = defaultdict(list, all=judged)
    for word in list(judged):
        kinds[word.kind].append(word)
    for kind, words in kinds.items():
        confidence, right, offered = map(fmean, list(zip(*words, strict=True))[1:])
        print(
            f"    {kind:12}{len(words):6} words: confidence {confidence:.2f}, right {right:.2f}, offered {offered:.2f}"
        )


def main() -> None:
    parts = ["nusax", "news", "families", "curve", "published"]
    parser = ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", choices=[[], *parts])
    parser.add_argument("--valid", action="store_true")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(args.data, Path(scratch), args.valid, not args.no_peers)
        for part in args.parts or parts:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
