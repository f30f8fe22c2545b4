"""Training speed with a recipe's defaults, beside stock fairseq and transformers, on the same weights and batches.

Usage: python benchmarks/training.py NUSAX_DIR [small] [indobart] [nllb] [languages]

A batch is 1,000 tokens of NusaX's ind-jav pairs. Every system has dropout 0.1, Adam and gradient clipping, and runs
in a process of its own. With OMP_NUM_THREADS=1, seconds are core-seconds. On a GPU, batches have 8,000 tokens and
stock fairseq has --fp16. `languages`, which runs only when named, measures what CLL and TLP cost with 5 and with 50.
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
from fairseq_plugins.core.spec import Shape
from fairseq_plugins.core.vocabulary import PAD, Vocabulary
from fairseq_plugins.nn.precision import has_fast_bf16
from serumpun.pretrained.model import Model

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
GPU = DEVICE.type == "cuda"
MAX_TOKENS = 8000 if GPU else 1000
COMMON = "--optimizer adam --lr 1e-4 --clip-norm 1 --label-smoothing 0.1 --batch-size 9999 --log-format none"
METHODS = {"base": "--cll-layers none --tlp-alpha 0", "cll": "--tlp-alpha 0", "cll+tlp": ""}
IND_JAV = [Direction("ind", "jav")]
clock = time.process_time if torch.get_num_threads() == 1 and not GPU else time.perf_counter


class Size(NamedTuple):
    shape: Shape
    symbols: int  # as released
    trimmed: int  # as a recipe leaves them
    updates: int  # that are timed on a CPU


SIZES = {
    "small": Size(*SHAPES["small"], updates=8),
    "indobart": Size(*SHAPES["indobart"], updates=2),
    # mBART-50's layers. A recipe trims NLLB to the corpus's scripts, and Latin is taken to be half of its symbols.
    "nllb": Size(SHAPES["mbart50"][0], 256_206, 128_000, updates=1),
}


class Job(NamedTuple):
    data: Path
    start: Path
    directions: list[Direction]
    updates: int


class Speed(NamedTuple):
    tokens_a_second: float
    loss: float  # of the last batch, in nats a token
    precision: str
    multiplications: float = 0.0  # by a weight, per target token and pass


def batches(job: Job) -> tuple[list[dict], list[dict]]:
    """Those to warm up on, and those to time, which are spread evenly over the lengths."""
    from fairseq_plugins.data.pairs import PairDataset, stored_pairs

    manifest = Manifest.load(job.data)
    vocabulary = Vocabulary.load(job.data, manifest.lowercase, manifest.fingerprint)
    dataset = PairDataset(stored_pairs(manifest, "train", job.directions), Layout().frames(vocabulary, job.directions))
    by_length = sorted(dataset.batches(MAX_TOKENS, None, np.random.default_rng(0)), key=len)
    places = ((np.arange(job.updates) + 0.5) / job.updates * len(by_length)).astype(int)
    timed_rows = [by_length[place] for place in places]
    # Two pairs make the optimiser's state. A small model also needs its kernels compiled, on other batches.
    warm_up_rows = [by_length[0][:2], *(by_length[place - 1] for place in places[2:])]

    def collated(rows: np.ndarray) -> dict:
        return dataset.collater([dataset[index] for index in rows])

    return list(map(collated, warm_up_rows)), list(map(collated, timed_rows))


def timed(step: Callable[[dict], float], job: Job, precision: str) -> Speed:
    warm_up, samples = batches(job)
    for sample in warm_up:
        step(sample)
    started = clock()
    losses = [step(sample) for sample in samples]
    return Speed(sum(sample["ntokens"] for sample in samples) / (clock() - started), losses[-1], precision)


def fairseq_trainer(command: str, model: Any = None) -> Any:
    from fairseq import options, tasks
    from fairseq.dataclass.utils import convert_namespace_to_omegaconf
    from fairseq.trainer import Trainer

    sys.argv = ["fairseq-train", *f"{command} {COMMON}".split()]
    cfg = convert_namespace_to_omegaconf(options.parse_args_and_arch(options.get_training_parser()))
    task = tasks.setup_task(cfg.task)
    return Trainer(cfg, task, model or task.build_model(cfg.model), task.build_criterion(cfg.criterion))


def fairseq_step(trainer: Any, sample: dict) -> float:
    from fairseq.logging import metrics

    with metrics.aggregate() as logged:
        trainer.train_step([sample])
    return float(logged["nll_loss"].avg) * np.log(2)


def ours(job: Job, options: str) -> Speed:
    import fairseq_plugins.tasks.direction_translation  # noqa: F401 - registers the plugin

    trainer = fairseq_trainer(
        f"{job.data} --user-dir {ROOT / 'fairseq_plugins'} --task direction_translation --arch cll_mbart {options} "
        f"--pretrained {job.start} --criterion tlp_cross_entropy --directions {','.join(map(str, job.directions))}"
    )
    weights = {name: weight.numel() for name, weight in trainer.model.named_parameters() if weight.dim() == 2}
    shared = sum(size for name, size in weights.items() if "positions" not in name and ".cll." not in name)
    one_language = sum(size for name, size in weights.items() if f".cll.to_{job.directions[0].target}." in name)
    speed = timed(lambda sample: fairseq_step(trainer, sample), job, trainer.task.precision)
    return speed._replace(multiplications=shared + one_language)


def stock(job: Job) -> Speed:
    for language in job.directions[0]:
        (job.data.parent / f"dict.{language}.txt").write_bytes((job.data / "dict.txt").read_bytes())
    command = f"{job.data.parent} --task translation -s ind -t jav --arch mbart_large {'--fp16' if GPU else ''}"
    model = stock_fairseq(Model.load(job.start), "jav", dropout=0.1)
    trainer = fairseq_trainer(f"{command} --criterion label_smoothed_cross_entropy", model)

    def step(sample: dict) -> float:
        del sample["net_input"]["languages"]
        return fairseq_step(trainer, sample)

    return timed(step, job, "fp16" if GPU else "fp32")  # it has no half precision for a CPU


def hugging_face(job: Job) -> Speed:
    """The steps of transformers' Trainer, with bf16 where the processor has it."""
    from serumpun.export.huggingface import transformers_model

    model = transformers_model(Model.load(job.start), "ind", "jav").train().to(DEVICE)
    if not GPU:
        model.set_attn_implementation("eager")  # its default is the slower in bf16
    optimiser = torch.optim.AdamW(model.parameters(), 1e-4, weight_decay=0, fused=True)

    def step(sample: dict) -> float:
        source, previous = (sample["net_input"][key].to(DEVICE) for key in ("src_tokens", "prev_output_tokens"))
        labels = sample["target"].masked_fill(sample["target"] == PAD, -100).to(DEVICE)
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=has_fast_bf16(DEVICE)):
            loss = model(source, source != PAD, previous, labels=labels, use_cache=False).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()
        return loss.item()

    return timed(step, job, "bf16" if has_fast_bf16(DEVICE) else "fp32")


def multiplications_a_second(precision: str) -> float:
    matrix = torch.rand(2048, 2048, dtype=torch.bfloat16 if precision == "bf16" else torch.float32, device=DEVICE)
    times = []
    for _ in range(3):
        started = clock()
        (matrix @ matrix)[0, 0].item()
        times.append(clock() - started)
    return 2048**3 / min(times)


def compare(table: Path, folder: Path, name: str) -> None:
    """Stock fairseq comes first, and the others are given as multiples of its speed."""
    size = SIZES[name]
    systems: list[tuple] = [("stock fairseq", size.symbols, stock)]
    if name != "nllb":
        systems.append(("transformers", size.symbols, hugging_face))
    if name == "small":
        systems.append(("serumpun, base, fp32", size.trimmed, ours, f"{METHODS['base']} --precision fp32"))
    systems += [(f"serumpun, {method}", size.trimmed, ours, METHODS[method]) for method in ("base", "cll+tlp")]
    print(name)
    jobs: dict[int, Job] = {}
    speeds = []
    for label, symbols, system, *options in systems:
        if symbols not in jobs:
            paths, _ = alone(starting_point, [table], folder, size.shape, symbols)
            jobs[symbols] = Job(*paths, IND_JAV, size.updates * (10 if GPU else 1))
        speed, gigabytes = alone(system, jobs[symbols], *options)
        speeds.append(speed.tokens_a_second)
        line = f"  {label:22}{speed.precision} {speeds[-1]:8.1f} tokens/s {speeds[-1] / speeds[0]:5.2f} times"
        line += f" {gigabytes:6.2f} GB  loss {speed.loss:.2f}"
        if speed.multiplications:
            limit = multiplications_a_second(speed.precision)
            share = 3 * speed.multiplications * speed.tokens_a_second / limit  # one pass forward, and two backward
            line += f"  {share:.0%} of the limit, {2 * limit / 1e9:.0f} GFLOPS"
        print(line, flush=True)


def cost_of_languages(table: Path, folder: Path, count: int) -> None:
    """Each target is NusaX's Javanese under another name."""
    size = SIZES["small"]
    names = [f"dialect{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(count - 1)]
    with table.open(encoding="utf-8", newline="") as source, (folder / "many.csv").open("w", encoding="utf-8") as many:
        rows = ([row["indonesian"], *[row["javanese"]] * len(names)] for row in csv.DictReader(source))
        csv.writer(many).writerows([["ind", *names], *rows])
    subwords = starting_point([table], folder, size.shape, size.symbols)[0] / "sentencepiece.model"
    options = f"--languages ind,{','.join(names)} --lowercase --vocabulary {subwords}"
    measure(f"serumpun prepare --train many.csv {options} --out many", folder)
    job = Job(folder / "many", folder / "many-start", [Direction("ind", name) for name in names], size.updates)
    job.start.mkdir(exist_ok=True)
    random_model(size.shape, Vocabulary.load(job.data, True, Manifest.load(job.data).fingerprint)).save(job.start)
    base, *others = (alone(ours, job, options)[0] for options in METHODS.values())
    for method, speed in zip(list(METHODS)[1:], others, strict=True):
        slower, more = base.tokens_a_second / speed.tokens_a_second, speed.multiplications / base.multiplications
        print(f"{count} languages, {method}: {slower:.2f} times base's time, for {more:.2f} times its arithmetic")


def main(nusax: Path, parts: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for part in parts or SIZES:
            if part == "languages":
                for count in (5, 50):
                    cost_of_languages(nusax / "train.csv", Path(scratch), count)
            else:
                compare(nusax / "train.csv", Path(scratch), part)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
