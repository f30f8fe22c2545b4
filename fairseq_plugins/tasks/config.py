"""The task's command-line options."""

from dataclasses import dataclass
from typing import List, Optional  # noqa: UP035 - fairseq reads these annotations

from fairseq.dataclass import ChoiceEnum, FairseqDataclass
from omegaconf import II

from ..decoding.options import MARGIN
from ..models.config import option

Augment = ChoiceEnum(["all", "supervised", "none"])
Precision = ChoiceEnum(["auto", "fp32", "bf16", "fp16"])


@dataclass
class DirectionTranslationConfig(FairseqDataclass):
    data: str = option("", "folder made by `serumpun prepare`")
    directions: Optional[str] = option(
        None, "centred, perimeter, all, or a list such as 'ja-{id,ms},id<->ms' (default: all that have data)"
    )
    source_lang: Optional[str] = option(None, "with --target-lang: one direction")
    target_lang: Optional[str] = option(None, "with --source-lang: one direction")
    central_lang: Optional[str] = option(None, "language with no layer of its own, or none (default: the first)")
    sampling_temperature: float = option(1.5, "directions are drawn in proportion to size ** (1 / temperature)")
    sampling_weights: Optional[str] = option(None, "relative shares instead, as in 'ja-id=3,ja-ms=2' (others: 1)")
    epoch_size: int = option(0, "pairs in an epoch (default: all, up to 2 million)")
    share_batches: bool = option(False, "the workers share each batch, so that their number changes no update")
    lexicons: Optional[str] = option(None, "file made by `serumpun lexicons`")
    augment: Augment = option("none", "directions that get synthetic pairs from --lexicons")  # type: ignore[valid-type]
    synthetic_weight: float = option(1.0, "how often a pair from `prepare --synthetic` is drawn, against a real one")
    draft_weight: Optional[float] = option(None, "what an edit to the lexicons' draft costs in the search")
    beam_margin: float = option(MARGIN, "drop hypotheses this many nats behind the best; inf keeps all")
    denoise: float = option(0.0, "pre-train on monolingual text instead, masking this share of the words")
    valid_directions: Optional[str] = option(None, "directions to validate (default: the supervised ones)")
    valid_size: int = option(0, "while training, validate on N evenly spaced pairs of each direction")
    no_eval_bleu: bool = option(False, "validate on the loss alone")
    eval_bleu_beam: int = option(1, "beam for validation BLEU")
    hyp_dir: Optional[str] = option(None, "fairseq-generate writes SRC-TGT.txt here: plain text, in order")
    precision: Precision = option("auto", "for training, and for decoding on a CPU; auto is bf16 where that is faster")  # type: ignore[valid-type]

    cpu: bool = II("common.cpu")
    seed: int = II("common.seed")
    train_subset: str = II("dataset.train_subset")
    max_tokens: Optional[int] = II("dataset.max_tokens")
    batch_size: Optional[int] = II("dataset.batch_size")
    max_update: int = II("optimization.max_update")
    update_freq: List[int] = II("optimization.update_freq")  # noqa: UP006
    world_size: int = II("distributed_training.distributed_world_size")
