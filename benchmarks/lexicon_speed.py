"""How quickly the lexicons learn and translate, beside Apertium where it is installed.

Usage: python benchmarks/lexicon_speed.py DATA_DIR [--pairs N]

DATA_DIR is as for quality.py. With --pairs, it only learns from that many generated pairs, and from a tenth of them.
"""

import csv
import gc
import random
import resource
import shutil
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path
from statistics import median

from measure import measure

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.files import write_lines
from fairseq_plugins.lexicon.lexicons import LEXICONS_FILE, Lexicons
from preprocess.lexicon.learning import learn_lexicons
from preprocess.readers.base import Source

IND_MSA, IND_MAD = Direction("ind", "msa"), Direction("ind", "mad")
SINGLE_SENTENCES = 200


def lines_of(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()


def core_seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def learn(rows: Callable[[], Iterator[tuple[str, ...]]], direction: Direction) -> None:
    learn_lexicons([Source("rows", list(direction), rows)], direction, [direction, direction.reversed()])


def show_command(name: str, command: str, folder: Path) -> None:
    def children() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = children()
    cost = measure(command, folder)
    print(f"{name:58}{children() - before:7.2f} core-s {cost.seconds:7.2f} s {cost.gigabytes:5.2f} GB", flush=True)


def learning(data: Path, folder: Path) -> None:
    """Leaves a model of 500 pairs in `folder`."""
    columns = [lines_of(data / "flores200" / "dev" / f"{name}_Latn.dev")[:500] for name in ("ind", "zsm")]
    with (data / "nusawrites" / "nusa_kalimat-mt-mad-train.csv").open(encoding="utf-8", newline="") as file:
        rows = [tuple(" ".join(row[name].split()) for name in ("ind_text", "tgt_text")) for row in csv.DictReader(file)]
    for pairs, direction in ((list(zip(*columns, strict=True)), IND_MSA), (rows, IND_MAD)):
        name = f"learn_lexicons, {len(pairs):,} pairs, both ways"
        print(f"{name:58}{core_seconds(learn, pairs.__iter__, direction):7.2f} core-s", flush=True)
    for name, lines in zip(IND_MSA, columns, strict=True):
        write_lines(folder / f"train.{name}", lines)
    show_command("serumpun learn, 500 pairs, with its report", "serumpun learn train.* --model model", folder)


def translating(data: Path, folder: Path) -> None:
    news = lines_of(data / "ntrex" / "newstest2019-ref.ind.txt")
    lines = lines_of(data / "mono" / "wikipedia.ind") + news
    write_lines(folder / "text.txt", lines)
    show_command(
        f"serumpun translate, {len(lines):,} lines", "serumpun translate model --from ind --to msa < text.txt", folder
    )
    show_command("likewise, with --out", "serumpun translate model text.txt --from ind --to msa --out out.txt", folder)
    if shutil.which("apertium"):
        show_command("apertium -u ind-zlm", "apertium -u ind-zlm < text.txt", folder)

    gc.collect()  # what learning left behind
    started = time.process_time()
    lexicons = Lexicons.load(folder / "model" / LEXICONS_FILE)
    lexicons.translate_lines(news[:1], IND_MSA)
    print(f"{'loading the lexicons, and a first sentence':58}{time.process_time() - started:7.2f} core-s")
    for name in ("one new sentence", "one sentence of words that it has met"):
        times = [core_seconds(lexicons.translate_lines, [line], IND_MSA) for line in news[1:SINGLE_SENTENCES]]
        print(f"{name:58}{1000 * median(times):7.2f} core-ms")


def generated_pairs(count: int) -> Iterator[tuple[str, str]]:
    """Sentences of 4 to 14 words from 50,000, by Zipf's law. The target has a sound change, and words of its own."""
    rng = random.Random(0)
    words = [
        "".join(rng.choice("bdgklmnprst") + rng.choice("aiu") for _ in range(rng.randint(2, 4))) for _ in range(50_000)
    ]
    translations = {word: word[::-1] if rng.random() < 0.25 else word.replace("a", "o") for word in words}
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for _ in range(count):
        sentence = rng.choices(words, cum_weights=weights, k=rng.randint(4, 14))
        yield " ".join(sentence), " ".join(map(translations.__getitem__, sentence))


def scaling(pairs: int, folder: Path) -> None:
    for count in (pairs // 10, pairs):
        write_lines(folder / "pairs.tsv", map("\t".join, [IND_MAD, *generated_pairs(count)]))
        show_command(f"serumpun learn, {count:,} generated pairs", f"serumpun learn pairs.tsv --model {count}", folder)


def main() -> None:
    parser = ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pairs", type=int)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.pairs:
            scaling(args.pairs, Path(scratch))
        else:
            learning(args.data, Path(scratch))
            translating(args.data, Path(scratch))


if __name__ == "__main__":
    main()
