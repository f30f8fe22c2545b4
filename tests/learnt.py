"""Small helpers for the tests of learnt models."""

import csv

from sacrebleu import BLEU


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def table_of(path, rows, header=("ind", "jav")):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def bleu(outputs, references):
    return BLEU(lowercase=True, force=True).corpus_score(outputs, [references]).score
