"""What a model gains from a person's corrections and answers, with FLORES's references standing in for the person.

Usage: python benchmarks/corrections.py NUSAX_DIR FLORES200_DIR NUSAWRITES_DIR [post-editing] [one-by-one] [questions]

post-editing  translates devtest in order and learns each reference after its draft, beside Thot if it is installed.
one-by-one    times Translator.learn in a 6,500-row model, and compares 200 such calls with learning everything anew.
questions     answers `ask`'s 300 questions, and the 300 commonest unknown words, as a model that has learnt
              the references translates them.
"""

import csv
import shutil
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median

import openpyxl
import thot_peer
from sacrebleu import BLEU

import serumpun
from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.files import write_lines
from serumpun import Translator
from serumpun.review.questions import ask

DIRECTIONS = Direction("ind", "jav"), Direction("jav", "ind")
COLUMNS = {"ind": "indonesian", "jav": "javanese"}
BLOCK, QUESTIONS, CORRECTIONS = 200, 300, 200  # sentences, words and sentences
Pairs = Sequence[tuple[str, str]]


def bleu(outputs: Sequence[str], pairs: Pairs) -> float:
    return BLEU(lowercase=True, force=True).corpus_score(outputs, [[reference for _, reference in pairs]]).score


def scored(translator: Translator, direction: Direction, pairs: Pairs) -> float:
    return bleu(translator.translate([source for source, _ in pairs], direction.target, direction.source), pairs)


def read_table(path: Path, columns: Iterable[str]) -> list[tuple[str, str]]:
    first, second = columns
    with path.open(encoding="utf-8", newline="") as file:
        return [(" ".join(row[first].split()), " ".join(row[second].split())) for row in csv.DictReader(file)]


def write_table(path: Path, direction: Direction, pairs: Iterable[tuple[str, str]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([direction, *pairs])
    return path


class Benchmark:
    def __init__(self, nusax: Path, flores: Path, nusawrites: Path, scratch: Path) -> None:
        self.nusax, self.flores, self.nusawrites, self.scratch = nusax, flores, nusawrites, scratch

    def nusax_model(self) -> Path:
        """A copy of its own for each caller."""
        if not (original := self.scratch / "nusax").exists():
            serumpun.learn(self.nusax / "train.csv", original, languages="ind,jav,sun,ban", directions="centred")
        return shutil.copytree(original, Path(tempfile.mkdtemp(dir=self.scratch)) / "model")

    def flores_pairs(self, direction: Direction, split: str = "devtest") -> Pairs:
        paths = (self.flores / split / f"{language}_Latn.{split}" for language in direction)
        return list(zip(*(path.read_text(encoding="utf-8").splitlines() for path in paths), strict=True))

    def post_editing(self) -> None:
        for direction in DIRECTIONS:
            pairs, translator = self.flores_pairs(direction), Translator.load(self.nusax_model())
            drafts = {"never corrected": translator.translate([s for s, _ in pairs], *reversed(direction))}
            drafts["serumpun"] = []
            for source, reference in pairs:
                drafts["serumpun"] += translator.translate([source], *reversed(direction))
                translator.learn([(source, reference)], *direction)
            if thot_peer.IS_INSTALLED:
                training = read_table(self.nusax / "train.csv", map(COLUMNS.get, direction))
                thot, drafts["Thot"] = thot_peer.Thot(training, self.scratch / f"thot-{direction}"), []
                for source, reference in pairs:
                    drafts["Thot"] += thot.translate([source])
                    thot.learn(source, reference)
            print(f"{direction}: BLEU of each {BLOCK} sentences, then of all")
            blocks = [slice(start, start + BLOCK) for start in range(0, len(pairs) - BLOCK + 1, BLOCK)]
            for name, lines in drafts.items():
                print(f"  {name:16}", *(f"{bleu(lines[rows], pairs[rows]):6.2f}" for rows in (*blocks, slice(None))))

    def one_by_one(self) -> None:
        direction = DIRECTIONS[0]
        corpus = read_table(self.nusawrites / "nusa_kalimat-mt-jav-train.csv", ("ind_text", "tgt_text"))
        corrections, test = self.flores_pairs(direction, "dev")[:CORRECTIONS], self.flores_pairs(direction)
        translator = serumpun.learn(write_table(self.scratch / "a.csv", direction, corpus), self.scratch / "taught")
        before, seconds = scored(translator, direction, test), defaultdict(list)
        for pair in corrections:
            started = time.perf_counter()
            translator.learn([pair], *direction)
            learnt = time.perf_counter()
            translator.translate([pair[0].lower()], *reversed(direction))  # some work is put off until then
            seconds["learn"].append(learnt - started)
            seconds["the next translation"].append(time.perf_counter() - learnt)
        everything = write_table(self.scratch / "b.csv", direction, [*corpus, *corrections])
        anew = scored(serumpun.learn(everything, self.scratch / "anew"), direction, test)
        for name, times in seconds.items():
            print(f"{name}: median {median(times):.3f} s, slowest {max(times):.3f} s")
        print(f"BLEU before {before:.2f}, after {scored(translator, direction, test):.2f}, anew {anew:.2f}")

    def questions(self) -> None:
        for direction in DIRECTIONS:
            pairs, model = self.flores_pairs(direction), self.nusax_model()
            translator, sources = Translator.load(model), [source for source, _ in pairs]
            write_lines(text := self.scratch / "text.txt", sources)
            ask(model, [text], "utf-8", *direction, QUESTIONS, sheet := self.scratch / f"{direction}.xlsx")
            asked = [row[0] for row in openpyxl.load_workbook(sheet).active.values][1:]
            unknown = Counter(
                translation.source_of(phrase).lower()
                for translation in translator.translate_in_detail(sources, *reversed(direction))
                for phrase in translation.phrases
                if phrase.is_word and not phrase.is_known
            )
            references = write_table(self.scratch / "references.csv", direction, pairs)
            person = serumpun.learn(references, self.scratch / f"person-{direction}", directions=str(direction))
            before = scored(translator, direction, pairs)
            print(f"{direction}: BLEU {before:.2f}")
            for name, words in (("ask", asked), ("commonest unknown", [w for w, _ in unknown.most_common(QUESTIONS)])):
                entries = zip(words, person.translate(words, *reversed(direction)), strict=True)
                dictionary = write_table(self.scratch / "answers.csv", direction, entries)
                taught = serumpun.learn(dictionary=dictionary, model=self.nusax_model())
                print(f"  {name:18} {scored(taught, direction, pairs) - before:+.2f}")


def main(folders: Sequence[str], parts: Sequence[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(*map(Path, folders), Path(scratch))
        for part in parts or ("post-editing", "one-by-one", "questions"):
            getattr(benchmark, part.replace("-", "_"))()


if __name__ == "__main__":
    main(sys.argv[1:4], sys.argv[4:])
