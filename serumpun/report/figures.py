"""The figures about one run."""

import base64
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator
from scipy.stats import gaussian_kde

from fairseq_plugins.core.directions import SUPERVISED, ZERO_SHOT

from ..evaluation.results import METRICS, Run

matplotlib.rcParams.update(
    {
        "svg.fonttype": "none",
        "svg.hashsalt": "serumpun",
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": cycler(color=matplotlib.color_sequences["tab10"] + matplotlib.color_sequences["Dark2"]),
        "legend.frameon": False,
    }
)

_DARKEST = {"bleu": 60, "chrf": 100, "off_target": 50}  # fixed, so that runs compare by eye
_BORDERS: dict[str, dict[str, Any]] = {
    SUPERVISED: {"linewidth": 1.4, "edgecolor": "#111"},
    ZERO_SHOT: {"linewidth": 0.9, "edgecolor": "#555", "linestyle": ":"},
}
_CROWDED = 7  # languages


@dataclass
class Picture:
    name: str
    caption: str
    figure: Figure

    @property
    def wide(self) -> bool:
        return self.figure.get_figwidth() > 4.5

    def data_uri(self) -> str:
        svg = io.BytesIO()
        self.figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"

    def export(self, folder: Path, suffix: str) -> None:
        self.figure.savefig(folder / f"{self.name}.{suffix}", dpi=150)


def _axes(title: str, width: float = 3.6, height: float = 3.1) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    axes = figure.subplots()
    axes.set_title(title, fontweight="bold")
    return figure, axes


def heat_maps(run: Run) -> Iterator[Picture]:
    for metric in _DARKEST:
        caption = "Lower is better." if metric == "off_target" else "Higher is better."
        yield Picture(metric.replace("_", "-"), caption, _heat_map(run, metric))


def _heat_map(run: Run, metric: str) -> Figure:
    sources = [name for name in run.results["languages"] if any(d.source == name for d in run.directions)]
    targets = [name for name in run.results["languages"] if any(d.target == name for d in run.directions)]
    row_height = 0.48 if len(sources) < _CROWDED else 0.36
    figure, axes = _axes(METRICS[metric], max(3.6, 0.8 + 0.36 * len(targets)), 0.9 + row_height * len(sources))
    colours = matplotlib.colormaps["Reds" if metric == "off_target" else "Blues"]
    for direction, entry in run.directions.items():
        x, y = targets.index(direction.target), sources.index(direction.source)
        value = run.off_target(direction) if metric == "off_target" else entry[metric]
        shade = min((value or 0) / _DARKEST[metric], 1)
        fill = "#e4e4e4" if value is None else colours(0.05 + 0.85 * shade)
        axes.add_patch(Rectangle((x - 0.45, y - 0.45), 0.9, 0.9, facecolor=fill, **_BORDERS.get(entry["kind"], {})))
        text = "?" if value is None else f"{value:.{1 if len(targets) < _CROWDED else 0}f}"
        axes.text(x, y, text, ha="center", va="center", color="white" if shade > 0.62 else "#111", in_layout=False)
    for set_ticks, names in ((axes.set_xticks, targets), (axes.set_yticks, sources)):
        set_ticks(range(len(names)), [name + "*" * (name in run.results["unseen"]) for name in names])
    axes.set(xlim=(-0.55, len(targets) - 0.45), ylim=(len(sources) - 0.45, -0.55), xlabel="into", ylabel="from")
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return figure


def _logged(log: Path, tag: str, x: str, y: str) -> dict[int, float]:
    """A series from fairseq's JSON log. Where a resumed run repeats an update, the later line counts."""
    series = {}
    for line in log.read_text(encoding="utf-8", errors="replace").splitlines():
        _, found, text = line.partition(f"| {tag} | ")
        if found and text.startswith("{") and text.endswith("}") and y in (stats := json.loads(text)):
            series[int(stats[x])] = float(stats[y])
    return dict(sorted(series.items()))


def training_curves(run: Run) -> Iterator[Picture]:
    logs = [log for model in run.models if (log := model.parent / "checkpoints" / "train.log").is_file()]
    training = {"training": ("train_inner", "num_updates", "nll_loss")}
    plots = (
        (
            "loss",
            "Loss",
            "Bits per piece.",
            training | {"validation": ("valid", "valid_num_updates", "valid_nll_loss")},
        ),
        (
            "validation-bleu",
            "Validation BLEU",
            "Greedy search.",
            {"BLEU": ("valid", "valid_num_updates", "valid_bleu")},
        ),
    )
    for name, title, caption, lines in plots if logs else ():
        figure, axes = _axes(title, height=2.6)
        for log in logs:
            for label, keys in lines.items():
                series = _logged(log, *keys)
                named = f"{label}, {log.parent.parent.name}" if len(logs) > 1 else label
                axes.plot(list(series), list(series.values()), "-" if label == "training" else ".-", label=named)
        axes.set(xlabel="updates", xlim=0)
        if len(axes.lines) > 1:
            figure.legend(loc="outside lower center", ncols=2)
        yield Picture(name, caption, figure)


def representations(run: Run) -> Iterator[Picture]:
    if "tsne" in run.analysis:
        yield _tsne(run.analysis)
    if "svcca" in run.analysis:
        yield _svcca(run.analysis["svcca"])


def _tsne(analysis: dict) -> Picture:
    figure, axes = _axes(f"Encoder states of {analysis['source']}, by target")
    groups = {target: np.array(points) for target, points in analysis["tsne"].items()}
    everything = np.concatenate(list(groups.values()))
    margin = 0.15 * np.ptp(everything, axis=0)
    grid = np.meshgrid(*np.linspace(everything.min(0) - margin, everything.max(0) + margin, 50).T)
    for number, (target, points) in enumerate(groups.items()):
        # Contours that coincide take turns, or the last would hide the rest.
        dashes = [(3 * number, (3, 3 * len(groups) - 3))] if analysis["separation"] < 0.01 else None
        (dots,) = axes.plot(*points.T, ".", markersize=2.5, alpha=0.55, label=target)
        if np.linalg.matrix_rank(points - points.mean(0)) == 2:  # points on one line have no density
            density = gaussian_kde(points.T)
            levels = np.quantile(density(points.T), [0.5])
            heights = density(np.reshape(grid, (2, -1))).reshape(grid[0].shape)
            axes.contour(*grid, heights, levels, colors=[dots.get_color()], linewidths=1.3, linestyles=dashes)
    figure.legend(
        loc="outside lower center", ncols=min(len(groups), 6), markerscale=4, handletextpad=0, columnspacing=0.4
    )
    axes.set_axis_off()
    caption = (
        "t-SNE of sentences from all over the test set. Each contour holds half of a target's. "
        f"Separation: {analysis['separation']:.3f}."
    )
    return Picture("tsne", caption, figure)


def _svcca(by_stack: dict[str, dict[str, list[float]]]) -> Picture:
    figure, axes = _axes("SVCCA between targets")
    labels: list[str] = []
    for stack, pairs in by_stack.items():
        scores = np.array(list(pairs.values()))
        places = len(labels) + np.arange(scores.shape[1])
        (mean,) = axes.plot(places, scores.mean(0), "o-", label=stack)
        axes.plot(places, scores.T, "_", color=mean.get_color(), alpha=0.5)
        labels += [str(layer + 1) for layer in range(len(places))]
    axes.xaxis.set_major_locator(MaxNLocator(12, integer=True))
    axes.xaxis.set_major_formatter(lambda place, _: labels[int(place)] if 0 <= place < len(labels) else "")
    axes.set(xlabel="layer", ylim=(0, 1.04))
    axes.legend(loc="lower left")
    return Picture("svcca", "1 means that a layer treats two targets alike. Each dash is a pair of targets.", figure)
