"""The `cll_mbart` architectures, as fairseq sees them."""

import logging
from argparse import Namespace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from fairseq.models import BaseFairseqModel, register_model, register_model_architecture
from omegaconf import OmegaConf
from torch import Tensor

from ..compat import make_training_safe
from ..core.errors import UserError
from ..core.spec import ModelSpec, load_spec
from ..core.vocabulary import PAD, Vocabulary
from ..nn import initialise
from ..nn.chunked_loss import smoothed_cross_entropy
from ..nn.dropout import Dropout
from ..nn.language_head import LanguageHead
from ..nn.network import Network
from ..nn.weights import TRAINING_ONLY, load_weights
from .config import ARCHITECTURES, CllMbartConfig, build_spec

logger = logging.getLogger(__name__)


class Losses(NamedTuple):
    translation: Tensor  # label-smoothed, summed over tokens
    nll: Tensor  # (batch,), without gradient
    language_logits: Tensor | None  # (batch, languages)


@register_model("cll_transformer", dataclass=CllMbartConfig)
class CllMbart(Network, BaseFairseqModel):
    def __init__(self, spec: ModelSpec, vocabulary: Vocabulary, cfg: CllMbartConfig) -> None:
        dropout = Dropout(cfg.dropout, cfg.attention_dropout, cfg.activation_dropout)
        super().__init__(spec, vocabulary, dropout)
        self.tlp = LanguageHead(spec.shape, dropout, len(vocabulary.languages)) if cfg.tlp_head else None
        self.register_buffer("fingerprint", torch.tensor(list(spec.fingerprint.encode()), dtype=torch.uint8))

    @classmethod
    def build_model(cls, cfg: CllMbartConfig, task: Any) -> "CllMbart":
        if cfg.spec:
            spec = ModelSpec.from_json(cfg.spec)
            _check_vocabulary(spec.fingerprint, task.vocabulary)
            return cls(spec, task.vocabulary, OmegaConf.merge(CllMbartConfig, cfg))  # type: ignore[arg-type]
        parent = load_spec(Path(cfg.pretrained))[0] if cfg.pretrained else None
        if parent:
            _check_vocabulary(parent.fingerprint, task.vocabulary)
        plan = task.plan
        plan.parent = parent
        spec = build_spec(cfg, task.vocabulary, [target for _, target in plan.trained], plan.central, parent)
        plan.describe(spec, parent)
        cfg.spec = spec.to_json()
        model = cls(spec, task.vocabulary, cfg)
        if cfg.pretrained:
            logger.info(f"starting from the weights in {cfg.pretrained}")
            initialise.from_pretrained(model, load_weights(Path(cfg.pretrained)))
        else:
            initialise.from_scratch(model, plan.lexicons.word_pairs() if plan.synthetic else ())
        if cfg.train_only_new:
            model.freeze_shared_weights()
        return model

    def freeze_shared_weights(self) -> None:
        for name, parameter in self.named_parameters():
            parameter.requires_grad = ".cll." in name or name.startswith(("tlp.", "embed_tokens"))
        pieces = self.vocabulary.piece_count

        def keep_tags_only(embeddings: Any) -> None:
            embeddings.grad[:pieces] = 0

        self.embed_tokens.register_post_accumulate_grad_hook(keep_tags_only)
        self.embed_tokens.partly_frozen = True  # type: ignore[attr-defined]  # the optimiser must not decay it

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        prev_output_tokens: Tensor,
        languages: Tensor,
        target: Tensor | None = None,
        label_smoothing: float = 0.0,
    ) -> Losses | tuple[Tensor, dict]:
        """Losses if `target` is given; otherwise logits, which fairseq's own criteria expect.

        The losses are computed here since distributed training must see every weight in one call.
        """
        if target is None:
            return self.logits(src_tokens, prev_output_tokens, languages), {}
        states, packing = self.features(src_tokens, prev_output_tokens, languages)
        loss, nll = smoothed_cross_entropy(states, self.embed_tokens, packing.pack(target), label_smoothing, PAD)
        per_sentence = nll.new_zeros(packing.batch).index_add_(0, packing.rows, nll)
        return Losses(loss, per_sentence, self.tlp(states, packing) if self.tlp else None)

    def get_normalized_probs(self, net_output: tuple, log_probs: bool, sample: Any = None) -> Tensor:
        logits = net_output[0].float()
        return logits.log_softmax(-1) if log_probs else logits.softmax(-1)

    def set_num_updates(self, num_updates: int) -> None:
        """Nothing here depends on it, and fairseq's version visits every module at every update."""

    def load_state_dict(self, state_dict: Any, strict: bool = True, **_: Any) -> Any:  # type: ignore[override]
        if "fingerprint" in state_dict:
            _check_vocabulary(bytes(state_dict["fingerprint"].tolist()).decode(), self.vocabulary)
        else:  # a model folder's weights, which have neither a fingerprint nor the head
            own = {name: value for name, value in self.state_dict().items() if name.startswith(TRAINING_ONLY)}
            state_dict = {**own, **state_dict}
        try:
            return torch.nn.Module.load_state_dict(self, state_dict, strict)
        except RuntimeError as error:
            raise UserError(
                "The checkpoint was trained with other model options. Repeat those, or use a new --save-dir. "
                f"{str(error).splitlines()[1].strip()[:300]}"
            ) from None


def _check_vocabulary(fingerprint: str, vocabulary: Vocabulary) -> None:
    if fingerprint != vocabulary.fingerprint:
        raise UserError(
            f"The model's vocabulary ({fingerprint}) is not the data's ({vocabulary.fingerprint}). "
            "Prepare the data again with `serumpun prepare --vocabulary MODEL`."
        )


def _architecture(args: Any) -> None:
    """fairseq's only hook between parsing the command line and acting on it."""
    if isinstance(args, Namespace) and hasattr(args, "save_dir"):
        make_training_safe(args)


for name in ARCHITECTURES:
    register_model_architecture("cll_transformer", name)(_architecture)
