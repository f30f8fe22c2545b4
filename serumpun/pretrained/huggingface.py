"""Importing from a transformers folder, and proving the result against the original."""

import gc
from pathlib import Path

from fairseq_plugins.core.errors import UserError

from . import hub
from .checking import TOLERANCE, Probe, difference, load_original
from .encoders import encoder_shape, from_encoder
from .families import read_family
from .model import Model
from .weight_names import from_bart


def import_huggingface(folder: Path, name: str) -> Model:
    config = hub.read_config(folder, name)
    is_encoder = config.model_type in hub.ENCODER_TYPES
    family = read_family(folder, name, config.model_type, config.vocab_size)
    shape = encoder_shape(config, name) if is_encoder else hub.translator_shape(config, name)
    state = hub.read_weights(folder)  # first, since it refuses a damaged or unsafe file more clearly

    # The original goes before the conversion starts, so that memory never holds both.
    probe = Probe.of(family.rows)
    expected = probe.theirs(load_original(folder, name, is_encoder))
    gc.collect()

    weights = from_encoder(state, shape, config) if is_encoder else from_bart(state, shape)
    model = Model.released(name, shape, weights, family)
    model.spec.licence = family.licence or hub.read_licence(folder)
    what = "states" if is_encoder else "logits"
    found = probe.our_states(model.network()) if is_encoder else probe.ours(model.network())
    if not (distance := difference(found, expected)) <= TOLERANCE:
        raise UserError(
            f"The converted model's {what} differ from those of {name} by {distance:.2g}, so it is refused."
        )
    print(f"The {what} match those of transformers, within {distance:.1e}.")
    return model
