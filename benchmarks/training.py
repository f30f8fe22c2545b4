"""Training speed beside stock fairseq and transformers, from the same weights, on the same batches.

Usage: python benchmarks/training.py NUSAX_DIR [small] [indobart] [mbart50] [languages]

A batch is 20 of NusaX's ind-jav pairs. Every system has dropout 0.1, Adam and gradient clipping,
and each runs in a process of its own. On a GPU, batches have 120 pairs and stock fairseq has --fp16.
`languages` measures what CLL and TLP cost with 5 languages and with 50.
"""

import csv
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from contenders import SHAPES, alone, random_model, starting_point, stock_fairseq
from measure import ROOT, measure

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.layout import Layout
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.core.vocabulary import PAD, Vocabulary
from serumpun.pretrained.model import Model

GPU = torch.cuda.is_available()
BATCH = 120 if GPU else 20
UPDATES = {"small": 24, "indobart": 3, "mbart50": 2}
COMMON = "--optimizer adam --lr 1e-4 --clip-norm 1 --label-smoothing 0.1 --batch-size 999 --log-format none"


class Speed(NamedTuple):
    tokens_a_second: float
    loss: float  # of the last batch, in nats a token
    multiplications: float = 0.0  # by a weight, per target token and pass


def batches(data: Path, directions: list[Direction], count: int, shuffled: bool = False) -> list[dict]:
    """One to warm up on, then `count` that are spread evenly over the lengths."""
    from fairseq_plugins.data.pairs import PairDataset, stored_pairs

    manifest = Manifest.load(data)
    vocabulary = Vocabulary.load(data, manifest.lowercase, manifest.fingerprint)
    dataset = PairDataset(stored_pairs(manifest, "train", directions), Layout().frames(vocabulary, directions))
    rng = np.random.default_rng(0)
    order = dataset.order(rng)
    places = np.array([0.5, *rng.permutation((np.arange(count) + 0.5) / count)]) * (len(order) - BATCH)
    rows = order[places.astype(int)[:, None] + np.arange(BATCH)]
    if shuffled:
        rows[1:] = rng.permutation(rows[1:].ravel()).reshape(count, BATCH)
    return [dataset.collater([dataset[index] for index in batch]) for batch in rows]


def timed(step: Callable[[dict], float], samples: list[dict]) -> Speed:
    step(samples[0])
    started = time.perf_counter()
    losses = [step(sample) for sample in samples[1:]]
    return Speed(sum(sample["ntokens"] for sample in samples[1:]) / (time.perf_counter() - started), losses[-1])


def fairseq_trainer(command: str, model: Any = None) -> Any:
    from fairseq import options, tasks
    from fairseq.dataclass.utils import convert_namespace_to_omegaconf
    from fairseq.trainer import Trainer

    sys.argv = ["fairseq-train", *f"{command} {COMMON}".split()]
    cfg = convert_namespace_to_omegaconf(options.parse_args_and_arch(options.get_training_parser()))
    task = tasks.setup_task(cfg.task)
    return Trainer(cfg, task, model or task.build_model(cfg.model), task.build_criterion(cfg.criterion))


def fairseq_step(trainer: Any) -> Callable[[dict], float]:
    from fairseq.logging import metrics

    def step(sample: dict) -> float:
        with metrics.aggregate() as logged:
            trainer.train_step([sample])
        return float(logged["nll_loss"].avg) * np.log(2)

    return step


def ours(data: Path, start: Path, directions: list[Direction], count: int, method: str) -> Speed:
    import fairseq_plugins.tasks.direction_translation  # noqa: F401 - registers the plugin

    trainer = fairseq_trainer(
        f"{data} --user-dir {ROOT / 'fairseq_plugins'} --task direction_translation --arch cll_mbart "
        f"--pretrained {start} --criterion tlp_cross_entropy --directions {','.join(map(str, directions))} {method}"
    )
    weights = {name: weight.numel() for name, weight in trainer.model.named_parameters() if weight.dim() == 2}
    used = (size for name, size in weights.items() if "positions" not in name and ".cll." not in name)
    one_language = sum(size for name, size in weights.items() if f".cll.to_{directions[0].target}." in name)
    speed = timed(fairseq_step(trainer), batches(data, directions, count))
    return speed._replace(multiplications=sum(used) + one_language)


def stock(data: Path, start: Path, directions: list[Direction], count: int) -> Speed:
    for language in directions[0]:
        (data.parent / f"dict.{language}.txt").write_bytes((data / "dict.txt").read_bytes())
    command = f"{data.parent} --task translation -s ind -t jav --arch mbart_large {'--fp16' if GPU else ''}"
    model = stock_fairseq(Model.load(start), "jav", dropout=0.1)
    samples = batches(data, directions, count)
    for sample in samples:
        del sample["net_input"]["languages"]
    return timed(fairseq_step(fairseq_trainer(f"{command} --criterion label_smoothed_cross_entropy", model)), samples)


def hugging_face(data: Path, start: Path, directions: list[Direction], count: int, shuffled: bool) -> Speed:
    """The steps of transformers' Trainer, which shuffles unless told to group by length."""
    from serumpun.export.huggingface import transformers_model

    model = transformers_model(Model.load(start), "ind", "jav").train().to("cuda" if GPU else "cpu")
    optimiser = torch.optim.AdamW(model.parameters(), 1e-4, weight_decay=0, fused=True)

    def step(sample: dict) -> float:
        source, previous = (sample["net_input"][key].to(model.device) for key in ("src_tokens", "prev_output_tokens"))
        labels = sample["target"].masked_fill(sample["target"] == PAD, -100).to(model.device)
        with torch.autocast(model.device.type, torch.bfloat16, enabled=GPU):
            loss = model(source, source != PAD, previous, labels=labels, use_cache=False).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()
        return loss.item()

    return timed(step, batches(data, directions, count, shuffled))


def multiplications_a_second() -> float:
    matrix = torch.rand(2048, 2048)
    times = np.diff([(matrix @ matrix, time.perf_counter())[1] for _ in range(8)])
    return 2048**3 / times.min()


def compare(table: Path, folder: Path, name: str) -> None:
    (shape, symbols, trimmed), rate = SHAPES[name], multiplications_a_second()
    work = [Direction("ind", "jav")], UPDATES[name] * (10 if GPU else 1)
    plain = ("--cll-layers none --tlp-alpha 0",)
    systems = [("serumpun", symbols, ours, plain), ("stock fairseq", symbols, stock, ())]
    if name != "mbart50":
        systems += [
            (f"transformers, {order}", symbols, hugging_face, (order == "shuffled",))
            for order in ("sorted", "shuffled")
        ]
    if trimmed != symbols:
        systems.append(("serumpun, trimmed", trimmed, ours, plain))
    print(f"{name}: the processor multiplies matrices at {2 * rate / 1e9:.0f} GFLOPS")
    starts: dict[int, tuple[Path, Path]] = {}
    for label, size, system, options in systems:
        if size not in starts:
            starts[size], _ = alone(starting_point, [table], folder, shape, size)
        speed, gigabytes = alone(system, *starts[size], *work, *options)
        share = (
            f"{3 * speed.multiplications * speed.tokens_a_second / rate:4.0%} of the limit" if system is ours else ""
        )
        print(
            f"  {label:24}{speed.tokens_a_second:8.1f} tokens/s {gigabytes:6.2f} GB  loss {speed.loss:.2f}  {share}",
            flush=True,
        )


def cost_of_languages(table: Path, folder: Path, count: int) -> None:
    """Each target is NusaX's Javanese under another name."""
    names = [f"dialect{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(count - 1)]
    with table.open(encoding="utf-8", newline="") as source, (folder / "many.csv").open("w", encoding="utf-8") as many:
        rows = ([row["indonesian"], *[row["javanese"]] * len(names)] for row in csv.DictReader(source))
        csv.writer(many).writerows([["ind", *names], *rows])
    subwords = starting_point([table], folder, *SHAPES["small"][:2])[0] / "sentencepiece.model"
    options = f"--languages ind,{','.join(names)} --lowercase --vocabulary {subwords}"
    measure(f"serumpun prepare --train many.csv {options} --out many", folder)
    manifest = Manifest.load(data := folder / "many")
    (start := folder / "many-start").mkdir(exist_ok=True)
    random_model(SHAPES["small"][0], Vocabulary.load(data, True, manifest.fingerprint)).save(start)
    methods = {"base": "--cll-layers none --tlp-alpha 0", "cll": "--tlp-alpha 0", "cll+tlp": ""}
    work = data, start, [Direction("ind", name) for name in names], UPDATES["small"]
    base, *others = (alone(ours, *work, options)[0] for options in methods.values())
    for method, speed in zip(list(methods)[1:], others, strict=True):
        slower, more = base.tokens_a_second / speed.tokens_a_second, speed.multiplications / base.multiplications
        print(f"{count} languages, {method}: {slower:.2f} times base's time, for {more:.2f} times its arithmetic")


def main(nusax: Path, parts: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for part in parts or [*SHAPES, "languages"]:
            if part in SHAPES:
                compare(nusax / "train.csv", Path(scratch), part)
            for count in (5, 50) if part == "languages" else ():
                cost_of_languages(nusax / "train.csv", Path(scratch), count)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
