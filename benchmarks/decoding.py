"""Decoding speed at beam 4, beside stock fairseq, transformers and CTranslate2 with the same weights.

Usage: python benchmarks/decoding.py NUSAX_RUN [trained] [small] [indobart] [mbart50]

NUSAX_RUN is the --work folder of recipes/nusax.sh. Its model translates the ind-jav test set, as a
file and then one sentence at a time. The other shapes have random weights, so their outputs have a
fixed length and nothing is pruned. The peers get batches sorted by length, and CTranslate2 one per core.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from contenders import SHAPES, alone, starting_point, stock_fairseq
from measure import measure

from fairseq_plugins.core.bleu import bleu_metric
from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.core.spec import load_spec
from fairseq_plugins.core.vocabulary import PAD
from fairseq_plugins.nn.packing import padded
from serumpun import Translator
from serumpun.pretrained.model import Model

DIRECTION, BEAM, BATCH = Direction("ind", "jav"), 4, 64
# Sentences in the file, sentences translated alone, and the output's fixed length.
WORK = {"trained": (400, 100, 0), "small": (64, 10, 40), "indobart": (32, 2, 20), "mbart50": (16, 1, 12)}
Translate = Callable[[list[str]], list[str]]


class Result(NamedTuple):
    seconds: float
    seconds_alone: float
    output: list[str]
    differing: int  # sentences whose translation alone is not that in the file


def ours(model: Path, length: int, **options: float) -> Translate:
    fixed = {"max_len_a": 0, "max_len_b": length, "margin": float("inf")} if length else {}
    return partial(Translator.load(model).translate, to=DIRECTION.target, source=DIRECTION.source, **options, **fixed)


def on_ids(model: Path, search: Callable[[list[list[int]]], list[list[int]]], batch: int = BATCH) -> Translate:
    spec, vocabulary = load_spec(model)
    frame = spec.layout.frame(vocabulary, *DIRECTION)

    def translate(lines: list[str]) -> list[str]:
        sources = [frame.source(ids) for ids in vocabulary.encode(lines)]
        order, output = sorted(range(len(lines)), key=lambda index: len(sources[index])), {}
        for start in range(0, len(order), batch):
            chosen = order[start : start + batch]
            output.update(zip(chosen, search([sources[index] for index in chosen]), strict=True))
        return [vocabulary.decode(output[index]) for index in range(len(lines))]

    return translate


def fairseq(model: Path, length: int) -> Translate:
    from fairseq.sequence_generator import SequenceGenerator

    stock = stock_fairseq(Model.load(model), DIRECTION.target).eval()
    limits = {"min_len": length, "max_len_b": length} if length else {"max_len_a": 3, "max_len_b": 20}
    generator = SequenceGenerator([stock], stock.decoder.dictionary, BEAM, **limits)

    def search(sources: list[list[int]]) -> list[list[int]]:
        inputs = {"src_tokens": padded(sources), "src_lengths": torch.tensor(list(map(len, sources)))}
        return [best["tokens"].tolist() for best, *_ in generator.generate([stock], {"net_input": inputs})]

    return on_ids(model, torch.inference_mode()(search))


def transformers(model: Path, length: int) -> Translate:
    from serumpun.export.huggingface import transformers_model

    exported = transformers_model(Model.load(model), *DIRECTION).eval()
    exported.generation_config.update(bad_words_ids=None, max_length=None, min_length=None, early_stopping=True)

    def search(sources: list[list[int]]) -> list[list[int]]:
        source = padded(sources)
        limits = {"min_new_tokens": length or None, "max_new_tokens": length or min(3 * source.shape[1] + 20, 500)}
        return exported.generate(source, attention_mask=source != PAD, num_beams=BEAM, **limits).tolist()

    return on_ids(model, torch.inference_mode()(search), BATCH // 2)  # it carries finished rows to the end


def stock_ctranslate2(model: Path, length: int, converted: Path, compute_type: str) -> Translate:
    import ctranslate2

    symbols = load_spec(model)[1].symbols
    ids = {symbol: index for index, symbol in enumerate(symbols)}
    load, cores = partial(ctranslate2.Translator, str(converted), compute_type=compute_type), os.cpu_count()
    for_files, for_one = load(inter_threads=cores, intra_threads=1), load(intra_threads=cores)

    def search(sources: list[list[int]]) -> list[list[int]]:
        results = (for_files if len(sources) > 1 else for_one).translate_batch(
            [[symbols[index] for index in source] for source in sources],
            [["</s>"]] * len(sources),
            max_batch_size=min(32, max(len(sources) // cores, 1)),
            beam_size=BEAM,
            min_decoding_length=length or 1,
            max_decoding_length=length or 256,
        )
        return [[ids[symbol] for symbol in result.hypotheses[0]] for result in results]

    return on_ids(model, search, 10**9)


def run(system: Callable[[], Translate], lines: list[str], singles: int) -> Result:
    def timed(calls: list[list[str]]) -> tuple[float, list[str]]:
        translate = system()  # anew, so that the lexicons remember no word
        translate(["Terima kasih."])
        started = time.perf_counter()
        output = [line.lower() for call in calls for line in translate(call)]
        return time.perf_counter() - started, output

    (seconds, output), (seconds_alone, each) = timed([lines]), timed([[line] for line in lines[:singles]])
    return Result(seconds, seconds_alone, output, sum(map(str.__ne__, output, each)))


def compare(name: str, model: Path, pairs: list[tuple[str, str]], folder: Path) -> None:
    count, singles, length = WORK[name]
    lines, references = map(list, zip(*pairs[:count], strict=True))
    export = f"serumpun export '{model}' --to {DIRECTION.target} --format"
    measure(f"{export} huggingface --out hf; ct2-transformers-converter --model hf --output_dir stock --force", folder)
    systems = {
        "serumpun, network alone": partial(ours, model, length, draft_weight=0),
        "stock fairseq": partial(fairseq, model, length),
        "transformers": partial(transformers, model, length),
    }
    for kind in ("float32", "int8"):
        systems[f"stock CTranslate2, {kind}"] = partial(stock_ctranslate2, model, length, folder / "stock", kind)
    if not length:
        systems["serumpun, not pruning"] = partial(ours, model, 0, draft_weight=0, margin=float("inf"))
        systems["serumpun, with its draft"] = partial(ours, model, 0)
        for label, option in (("float32", ""), ("int8", "--quantization int8"), ("no shortlist", "--no-shortlist")):
            measure(f"{export} ctranslate2 {option} --out '{label}'", folder)
            systems[f"export, {label}"] = partial(ours, folder / label, 0)
    sizes = [length or len(ids) + 1 for ids in load_spec(model)[1].encode(references)]
    print(f"{name:30}tokens/s: file   alone" + ("" if length else f"    BLEU  differ alone, of {singles}"))
    for label, system in systems.items():
        result, _ = alone(run, system, lines, singles)
        row = f"  {label:34}{sum(sizes) / result.seconds:8.1f}{sum(sizes[:singles]) / result.seconds_alone:8.1f}"
        bleu = bleu_metric(DIRECTION.target, True).corpus_score(result.output, [references]).score
        print(row if length else f"{row}{bleu:8.2f}{result.differing:8}", flush=True)


def main(work: Path, parts: list[str]) -> None:
    manifest = Manifest.load(work / "data")
    for name in parts or WORK:
        with tempfile.TemporaryDirectory() as scratch:
            model = work / "model"
            if name != "trained":
                text = [manifest.holding("train")[0].path(manifest.folder, side, "txt") for side in DIRECTION]
                (_, model), _ = alone(starting_point, text, Path(scratch), *SHAPES[name][:2])
            compare(name, model, list(manifest.pairs("test", DIRECTION)), Path(scratch))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
