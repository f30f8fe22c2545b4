"""Preparing, and starting to train on, millions of generated pairs, beside fairseq's own tools.

Usage: python benchmarks/scale.py [MILLIONS...]     (needs SentencePiece's spm_encode on the PATH)
       python benchmarks/scale.py [MILLIONS...] --beside OTHER/bin/serumpun --corpora ../shared/data

The second form compares `prepare` with another release's, on all cores, on Japanese and Indonesian.
In the first, both sides get the same subword model and all cores. Only `prepare` also cleans the text.
The peer is stopped after four minutes, so fairseq's own task trains on what `prepare` binarised.
"""

import argparse
import csv
import filecmp
import os
import tempfile
from pathlib import Path

import numpy as np
from measure import PLUGIN, ROOT, measure, show
from sacrebleu.tokenizers.tokenizer_ja_mecab import TokenizerJaMecab

PEER_PREPARE = f"""
for side in ind msa; do spm_encode --model seed/sentencepiece.model < train.$side > pieces.$side & done; wait
fairseq-preprocess -s ind -t msa --trainpref pieces --srcdict seed/dict.txt --joined-dictionary \
    --workers {os.cpu_count()} --destdir binarised
"""
FIRST_UPDATE = "--optimizer adam --max-tokens 1000 --max-update 1 --no-save --disable-validation --cpu"
TRAIN = f"{PLUGIN} --arch cll_mbart_small --criterion tlp_cross_entropy --directions ind-msa,msa-ind {FIRST_UPDATE}"
PEER_TRAIN = f"""
mkdir peer
for side in ind msa; do
    cp data/dict.txt peer/dict.$side.txt
    for suffix in bin idx; do ln data/train.1.$side.$suffix peer/train.ind-msa.$side.$suffix; done
done
fairseq-train peer --task translation_multi_simple_epoch --lang-pairs ind-msa,msa-ind --langs ind,msa \
    --sampling-method temperature --encoder-langtok tgt --arch transformer --share-all-embeddings \
    --encoder-embed-dim 192 --encoder-ffn-embed-dim 384 --encoder-layers 2 --decoder-layers 2 {FIRST_UPDATE}
"""


def generate(folder: Path, name: str, pairs: int, seed: int) -> None:
    """Sentences of 4 to 14 invented words, drawn by Zipf's law from 50,000."""
    syllables = np.array([consonant + vowel for consonant in "bdgjklmnprstw" for vowel in "aeiou"])
    spelling, rng = np.random.default_rng(0), np.random.default_rng(seed)
    words = ["".join(spelling.choice(syllables, spelling.integers(2, 5))) for _ in range(50_000)]
    sides = {"ind": np.array(words, object), "msa": np.array([word.replace("a", "e", 1) for word in words], object)}
    for start in range(0, pairs, 100_000):
        lengths = rng.integers(4, 15, min(100_000, pairs - start))
        ids = np.exp(rng.uniform(0, np.log(len(words)), lengths.sum())).astype(int) - 1
        for language, spelt in sides.items():
            write_sentences(folder / f"{name}.{language}", spelt[ids], lengths, " ")


def generate_japanese(folder: Path, corpora: Path, sizes: dict[str, int]) -> None:
    """Sentences of 4 to 20 Indonesian words and half as many again in Japanese, as frequent as in NTREX and MASSIVE."""
    with (corpora / "massive/train.tsv").open(encoding="utf-8") as file:
        commands = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    text = {}
    for language, column in (("jpn", "ja"), ("ind", "id")):
        news = (corpora / f"ntrex/newstest2019-ref.{language}.txt").read_text(encoding="utf-8").splitlines()
        text[language] = [*news, *(row[column] for row in commands)]
    japanese = np.array(" ".join(map(TokenizerJaMecab(), text["jpn"])).split(), object)
    indonesian = np.array(" ".join(text["ind"]).split(), object)
    rng = np.random.default_rng(0)
    for name, pairs in sizes.items():
        for start in range(0, pairs, 100_000):
            lengths = rng.integers(4, 21, min(100_000, pairs - start))
            write_sentences(folder / f"{name}.ind", rng.choice(indonesian, lengths.sum()), lengths, " ")
            lengths = lengths * 3 // 2
            write_sentences(folder / f"{name}.jpn", rng.choice(japanese, lengths.sum()), lengths, "")


def write_sentences(path: Path, words: np.ndarray, lengths: np.ndarray, space: str) -> None:
    pieces = np.full(2 * len(words), space, object)
    pieces[::2] = words
    pieces[2 * lengths.cumsum() - 1] = ".\n" if space else "。\n"
    with path.open("a", encoding="utf-8") as file:
        file.write("".join(pieces.tolist()))


def beside_fairseq(folder: Path, millions: float) -> None:
    for seed, (name, pairs) in enumerate((("seed", 20_000), ("held", 1000), ("train", int(millions * 1e6)))):
        generate(folder, name, pairs, seed)
    measure("serumpun prepare --train seed.ind seed.msa --vocab-size 8000 --out seed", folder)
    print(f"{millions:g} million pairs")
    files = "--train train.* --valid held.* --test held.*"
    ours = measure(f"serumpun prepare {files} --vocabulary seed --out data", folder)
    show("serumpun prepare", ours)
    show("spm_encode and fairseq-preprocess", peer := measure(PEER_PREPARE, folder, patience=240))
    print(f"prepare is {'' if peer.finished else 'over '}{peer.seconds / ours.seconds:.2f} times as fast")
    show("one update on 20,000 pairs: the model alone", measure(f"fairseq-train seed {TRAIN}", folder))
    show("one update: direction_translation", measure(f"fairseq-train data {TRAIN}", folder))
    show("one update: translation_multi_simple_epoch", measure(PEER_TRAIN, folder))


def beside_release(folder: Path, millions: float, other: Path, corpora: Path) -> None:
    generate_japanese(folder, corpora, {"train": int(millions * 1e6), "held": 1000})
    files = "--train train.jpn train.ind --valid held.jpn held.ind --test held.jpn held.ind"
    print(f"{millions:g} million pairs of Japanese and Indonesian, in seconds")
    for name, options in (("training subwords", ""), ("with subwords given", "--vocabulary subwords")):
        theirs = measure(f"'{other.absolute()}' prepare {files} {options} --out theirs", folder).seconds
        ours = measure(f"serumpun prepare {files} {options} --out ours", folder).seconds
        is_same = all(filecmp.cmp(path, folder / "theirs" / path.name, False) for path in folder.glob("ours/*.bin"))
        print(f"{name:20} {ours:6.1f}, beside {theirs:6.1f}: {theirs / ours:.2f} times as fast. Same ids: {is_same}")
        if not options:
            (folder / "theirs").rename(folder / "subwords")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("millions", nargs="*", type=float, default=[1, 10])
    parser.add_argument("--beside", type=Path)
    parser.add_argument("--corpora", type=Path, default=ROOT.parent / "shared" / "data")
    args = parser.parse_args()
    for millions in args.millions:
        with tempfile.TemporaryDirectory() as scratch:
            if args.beside:
                beside_release(Path(scratch), millions, args.beside, args.corpora)
            else:
                beside_fairseq(Path(scratch), millions)


if __name__ == "__main__":
    main()
