"""Decoding speed at beam 4, beside stock fairseq, transformers and CTranslate2 with the same weights.

MODEL, a model/ folder of recipes/nusax.sh, translates the ind-jav test set, as a file and then one
sentence at a time. The other shapes have random weights, so their outputs have a fixed length and
nothing is pruned. The peers get batches sorted by length, and CTranslate2 one per core. Each system has a
process of its own, since one's idle threads slow the next.
"""

import csv
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from contenders import SHAPES, alone, starting_point, stock_fairseq
from measure import measure

from fairseq_plugins.core.bleu import bleu_metric
from fairseq_plugins.core.cores import available_cores
from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.files import write_lines
from fairseq_plugins.core.spec import load_spec
from fairseq_plugins.core.vocabulary import PAD
from fairseq_plugins.nn.packing import padded
from fairseq_plugins.text.words import normalise
from serumpun import Translator
from serumpun.pretrained.model import Model

DIRECTION, BEAM, BATCH = Direction("ind", "jav"), 4, 64
Translate = Callable[[list[str]], list[str]]


class Work(NamedTuple):
    sentences: int  # in the file
    singles: int  # translated one at a time
    length: int  # of every output, or 0 if the model ends them


WORK = {"trained": Work(400, 30, 0), "small": Work(64, 10, 40), "indobart": Work(32, 2, 20), "mbart50": Work(16, 1, 12)}


class Timed(NamedTuple):
    seconds: float
    core_seconds: float
    output: list[str]


def ours(model: Path, length: int, **options: Any) -> Translate:
    fixed: dict[str, Any] = {"max_len_a": 0, "max_len_b": length, "margin": float("inf")} if length else {}
    translate = Translator.load(model).translate
    return partial(translate, to=DIRECTION.target, source=DIRECTION.source, engine="network", **options, **fixed)


def our_export(model: Path, length: int, quantization: str, **options: Any) -> Translate:
    exported = model.with_name(quantization)
    if not exported.exists():
        arguments = f"--to {DIRECTION.target} --format ctranslate2 --quantization {quantization} --out {quantization}"
        measure(f"serumpun export '{model}' {arguments}", model.parent)
    return ours(exported, length, **options)


def on_ids(model: Path, search: Callable[[list[list[int]]], list[list[int]]], batch: int = BATCH) -> Translate:
    spec, vocabulary = load_spec(model)
    frame = spec.layout.frame(vocabulary, *DIRECTION)

    def translate(lines: list[str]) -> list[str]:
        sources = [frame.source(ids) for ids in vocabulary.encode(lines)]
        order = sorted(range(len(lines)), key=lambda index: len(sources[index]))
        output: dict[int, list[int]] = {}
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


def stock_ctranslate2(model: Path, length: int) -> Translate:
    import ctranslate2

    from serumpun.export.huggingface import export_huggingface

    if not (converted := model.with_name("stock")).exists():
        export_huggingface(Model.load(model), DIRECTION.source, DIRECTION.target, model.with_name("huggingface"), {})
        ctranslate2.converters.TransformersConverter(str(model.with_name("huggingface"))).convert(str(converted))
    symbols = load_spec(model)[1].symbols
    ids = {symbol: index for index, symbol in enumerate(symbols)}
    load, cores = partial(ctranslate2.Translator, str(converted)), available_cores()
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


def systems(model: Path, length: int) -> dict[str, Callable[[], Translate]]:
    undrafted = partial(ours, model, length, draft_weight=0)
    found = {
        "network alone": undrafted,
        "stock fairseq": partial(fairseq, model, length),
        "transformers": partial(transformers, model, length),
        "stock CTranslate2": partial(stock_ctranslate2, model, length),
    }
    if length:
        return found | {
            "network alone, fp32": partial(undrafted, precision="fp32"),
            "export, int8": partial(our_export, model, length, "int8"),
        }
    return found | {
        "with its draft": partial(ours, model, 0),
        "export with its draft": partial(our_export, model, 0, "float32"),
        "export alone": partial(our_export, model, 0, "float32", draft_weight=0),
    }


def timed(system: Callable[[], Translate], calls: list[list[str]]) -> Timed:
    translate = system()  # anew, so that the lexicons remember no word
    translate(["Terima kasih."])
    started, cores_started = time.perf_counter(), time.process_time()
    output = [line for call in calls for line in translate(call)]
    return Timed(time.perf_counter() - started, time.process_time() - cores_started, output)


def in_file_and_singly(system: Callable[[], Translate], lines: list[str], singles: int) -> tuple[Timed, Timed]:
    return timed(system, [lines]), timed(system, [[line] for line in lines[:singles]])


def compare(name: str, model: Path, pairs: list[tuple[str, str]], only: list[str] | None) -> None:
    work = WORK[name]
    lines, references = map(list, zip(*pairs[: work.sentences], strict=True))
    sizes = [work.length or len(ids) + 1 for ids in load_spec(model)[1].encode(references)]
    print(f"{name}. Tokens a second and a core-second: in a file, then one sentence at a time. Then BLEU.")
    for label, system in systems(model, work.length).items():
        if only and label not in only:
            continue
        (in_file, singly), _ = alone(in_file_and_singly, system, lines, work.singles)
        figures = [
            sum(sizes[: len(run.output)]) / seconds
            for run in (in_file, singly)
            for seconds in (run.seconds, run.core_seconds)
        ]
        bleu = bleu_metric(DIRECTION.target, True).corpus_score(in_file.output, [references]).score
        print(
            f"  {label:28}",
            *(f"{figure:8.1f}" for figure in figures),
            "" if work.length else f"{bleu:7.2f}",
            flush=True,
        )


def read_pairs(table: Path) -> list[tuple[str, str]]:
    with table.open(encoding="utf-8", newline="") as file:
        return [(normalise(row["indonesian"]), normalise(row["javanese"])) for row in csv.DictReader(file)]


def random_start(nusax: Path, scratch: Path, name: str) -> Path:
    text = [scratch / f"train.{language}" for language in DIRECTION]
    for path, lines in zip(text, zip(*read_pairs(nusax / "train.csv"), strict=True), strict=True):
        write_lines(path, lines)
    return starting_point(text, scratch, *SHAPES[name][:2])[1]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("nusax", type=Path, metavar="NUSAX_DIR")
    parser.add_argument("shapes", nargs="*", default=list(WORK), help=f"of {', '.join(WORK)} (default: all)")
    parser.add_argument("--only", nargs="+", metavar="SYSTEM", help="as they are named in the output")
    args = parser.parse_args()
    for name in args.shapes:
        with tempfile.TemporaryDirectory() as scratch:
            model = Path(scratch, "model")  # its exports go beside it
            model.symlink_to(
                args.model.resolve() if name == "trained" else random_start(args.nusax, Path(scratch), name)
            )
            compare(name, model, read_pairs(args.nusax / "test.csv"), args.only)


if __name__ == "__main__":
    main()
