"""Where a model's weights start from: an earlier model, or earlier stages of the run."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from vidtoolbox.errors import WeightsError, some
from vidtoolbox.inference.model_file import read_model_file
from vidtoolbox.models import VideoModel
from vidtoolbox.models.weights import State, entries_under, load_exactly
from vidtoolbox.registry import Settings, construct

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stage:
    """An earlier run of the same config with `changes`. Its weights start the submodule `into`, or the whole model."""

    changes: Settings = field(default_factory=dict)
    into: str = ""
    take: str = ""  # only this submodule of the stage's model


def start_from_model(model: VideoModel, source: str) -> None:
    """`load_from`: every weight of an earlier model with the same classes."""
    card, state, _ = read_model_file(source)
    if card.class_names and card.class_names != model.class_names:
        raise WeightsError(
            f"{source} has the classes {some(card.class_names)}, and the data has {some(model.class_names)}. "
            f"To start from its backbone alone, set model.backbone.pretrained={source} in place of load_from."
        )
    if card.class_names:
        load_exactly(model, state, source)
    elif entries_under("backbone.", model.state_dict()):
        logger.info("%s holds a backbone only, so the heads start afresh.", source)
        load_exactly(model.backbone, entries_under("backbone.", state), source)
    else:
        raise WeightsError(
            f"{source} holds a backbone only, and this model has none of its own. In place of load_from, give it as "
            "the `pretrained` of a stream's backbone, such as model.streams.appearance.backbone.pretrained."
        )


def start_from_stages(
    model: VideoModel, stages: Mapping[str, Settings], train: Callable[[str, Settings], Path]
) -> None:
    """`train` runs a stage, given its name and its changes, and returns its model file."""
    whole: State = {}
    filled_parts = []
    for name, settings in stages.items():
        stage = construct(Stage, settings, f"The stage {name!r}")
        weights = read_model_file(train(name, stage.changes))[1]
        weights = entries_under(f"{stage.take}.", weights) if stage.take else weights
        if stage.into:
            load_exactly(model.part(stage.into), weights, f"the stage {name}")
            filled_parts.append(f"{stage.into}.")
        else:
            whole = weights
    if whole:
        filled = {key: value for key, value in model.state_dict().items() if key.startswith(tuple(filled_parts))}
        load_exactly(model, whole | filled, "the stages")
