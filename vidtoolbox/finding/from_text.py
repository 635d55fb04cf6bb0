"""`vidtoolbox.from_text`: a classifier from the names of its classes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch

from vidtoolbox.annotations.base import tidy_label
from vidtoolbox.errors import require
from vidtoolbox.finding.backbones import for_words
from vidtoolbox.finding.words import TEXT_MODEL, word_vectors
from vidtoolbox.inference.model_file import save_model
from vidtoolbox.models import build_model

_SHARPNESS = 100.0  # about what such models are trained with


def from_text(labels: Sequence[str] | Mapping[str, str], out: str | Path, backbone: str = TEXT_MODEL) -> None:
    """Write a model file. `labels` may map each class's name to other words that describe it."""
    require(not isinstance(labels, str), "labels are a list of the classes' names.")
    names = list(map(tidy_label, labels))
    require(len(set(names)) == len(names) > 1 and all(names), "A classifier needs two or more different labels.")
    settings = {"type": "Recognizer", **for_words(backbone, frames=2), "heads": {"words": {"type": "SimilarityHead"}}}
    texts = list(labels.values() if isinstance(labels, Mapping) else labels)
    vectors = word_vectors(texts, backbone, settings["backbone"]["revision"])
    model = build_model(settings, names)
    model.init_weights()
    model.get_parameter("heads.words.linear.weight").data = torch.from_numpy(_SHARPNESS * vectors).float()
    save_model(Path(out), model, {"model": settings})
