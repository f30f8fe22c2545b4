"""A model in memory, and the two edits that adapt it to a corpus."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from fairseq_plugins.core.cores import available_cores
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.spec import ModelSpec, load_spec
from fairseq_plugins.core.vocabulary import Vocabulary, tag
from fairseq_plugins.nn.network import Network
from fairseq_plugins.nn.weights import Weights, build_network, load_weights, save_model
from preprocess.subwords import trim


@dataclass(frozen=True)
class Model:
    spec: ModelSpec
    vocabulary: Vocabulary
    weights: Weights

    @classmethod
    def load(cls, folder: Path) -> "Model":
        return cls(*load_spec(folder), load_weights(folder))

    def save(self, folder: Path) -> None:
        save_model(folder, self.spec, self.vocabulary, self.weights)

    def network(self) -> Network:
        return build_network(self.spec, self.vocabulary, self.weights)

    def _with_rows(self, vocabulary: Vocabulary, rows: list[int]) -> "Model":
        """The model with a vocabulary whose symbol i has the embedding that was at rows[i]."""
        weights = {**self.weights, "embed_tokens": self.weights["embed_tokens"][torch.tensor(rows)]}
        return Model(replace(self.spec, fingerprint=vocabulary.fingerprint), vocabulary, weights)

    def with_languages(self, added: Mapping[str, str]) -> "Model":
        """Each new language starts as a copy of an existing one: its tag, and its own layers if it has any."""
        old, spec = self.vocabulary, self.spec
        if not added:
            return self
        if existing := [language for language in added if language in old.languages]:
            raise UserError(f"The model has {existing[0]} already. It has: {', '.join(old.languages)}.")
        vocabulary = Vocabulary(old.subword_model, [*old.controls, *map(tag, added)], old.lowercase)
        model = self._with_rows(vocabulary, [*range(len(old)), *(old.control_id(tag(like)) for like in added.values())])
        for language, like in added.items() if spec.cll_languages else ():
            # The central language adds nothing, so a copy of it has a layer whose output is zero.
            template = like if like in spec.cll_languages else spec.cll_languages[0]
            for name, weight in self.weights.items():
                if f".cll.to_{template}." in name:
                    if template != like and (".fc2." in name or name.endswith(".gate")):
                        weight = torch.full_like(weight, 0.1 if name.endswith(".gate") else 0.0)
                    model.weights[name.replace(f".to_{template}.", f".to_{language}.")] = weight.clone()
        model.spec.cll_languages = sorted([*spec.cll_languages, *added]) if spec.cll_languages else []
        model.spec.languages, model.spec.unseen = [*spec.languages, *added], [*spec.unseen, *added]
        return model

    def trimmed_to(self, sentences: Iterable[str]) -> "Model":
        """Keep the pieces that these normalised sentences need, all single characters, and all tags."""
        old = self.vocabulary
        subword_model, kept = trim(old.subword_model, old.used_ids(sentences, available_cores()))
        return self._with_rows(
            Vocabulary(subword_model, old.controls, old.lowercase), [*kept, *range(old.piece_count, len(old))]
        )
