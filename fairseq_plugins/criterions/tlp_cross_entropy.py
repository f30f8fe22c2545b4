"""Equations 1 to 3 of Hudi et al. (2024): translation plus target language prediction."""

import math
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from fairseq import utils
from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.dataclass import FairseqDataclass
from fairseq.logging import metrics
from torch import Tensor

from ..core.errors import UserError
from ..core.vocabulary import PAD
from ..models.config import option

_FIGURES = ("ntokens", "nsentences", "loss", "nll_loss", "tlp_loss", "tlp_correct")


@dataclass
class TlpConfig(FairseqDataclass):
    label_smoothing: float = option(0.1, "probability mass spread over the other symbols")
    tlp_alpha: float = option(0.1, "weight of target language prediction; 0 turns it off")


@register_criterion("tlp_cross_entropy", dataclass=TlpConfig)
class TlpCrossEntropy(FairseqCriterion):
    def __init__(self, task: Any, label_smoothing: float, tlp_alpha: float) -> None:
        super().__init__(task)
        if not (0 <= tlp_alpha < 1 and 0 <= label_smoothing < 1):
            raise UserError("--tlp-alpha and --label-smoothing must be at least 0 and below 1.")
        self.label_smoothing, self.alpha = label_smoothing, tlp_alpha

    def forward(self, model: Any, sample: dict, reduce: bool = True) -> tuple[Tensor, int, dict]:
        target, languages = sample["target"], sample["net_input"]["languages"]
        losses = model(**sample["net_input"], target=target, label_smoothing=self.label_smoothing)
        loss = losses.translation
        log = {"ntokens": sample["ntokens"], "nsentences": len(target), "nll_loss": losses.nll.sum()}
        if losses.language_logits is not None:
            per_sentence = F.cross_entropy(losses.language_logits.float(), languages, reduction="none")
            # The translation loss is a sum over tokens. Weighing by length keeps alpha a true share.
            tlp = (per_sentence * (target != PAD).sum(1)).sum()
            loss = (1 - self.alpha) * loss + self.alpha * tlp
            log |= {"tlp_loss": tlp.detach(), "tlp_correct": (losses.language_logits.argmax(1) == languages).sum()}
        if not model.training:
            log["sentence_nll"] = losses.nll  # the task turns this into a loss per direction
        return loss, sample["ntokens"], {**log, "loss": loss.detach()}

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[dict]) -> None:
        totals = _totals(logging_outputs)
        tokens, sentences = totals["ntokens"], totals["nsentences"]
        for key in ("loss", "nll_loss", "tlp_loss"):
            if key in totals:
                metrics.log_scalar(key, totals[key] / tokens / math.log(2), tokens, round=3)
        metrics.log_derived("ppl", lambda meters: utils.get_perplexity(meters["nll_loss"].avg))
        if "tlp_correct" in totals:
            metrics.log_scalar("language_accuracy", 100 * totals["tlp_correct"] / sentences, sentences, round=2)

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True


def _totals(logging_outputs: list[dict]) -> dict[str, float]:
    """The sum of each figure. Those on a GPU are fetched together, since each fetch is a wait."""
    sums = {key: sum(log[key] for log in logging_outputs) for key in _FIGURES if key in logging_outputs[0]}
    tensors = {key: total for key, total in sums.items() if isinstance(total, Tensor)}
    if tensors:
        fetched = torch.stack([total.float() for total in tensors.values()]).tolist()
        sums.update(zip(tensors, fetched, strict=True))
    return sums
