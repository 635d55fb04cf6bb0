"""The first samples that a run would train on."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from vidtoolbox.config import with_settings
from vidtoolbox.engine.fit import Run, training_samples
from vidtoolbox.engine.loader import BatchPlan, LoaderSettings
from vidtoolbox.engine.preparation import read_data
from vidtoolbox.engine.run_folder import RunFolder
from vidtoolbox.models import build_model
from vidtoolbox.recipes.from_data import chosen_from_data
from vidtoolbox.recipes.tuning import untuned
from vidtoolbox.registry import construct
from vidtoolbox.runtime.device import place


class ShownSample(NamedTuple):
    video: str
    caption: str
    pictures: dict[str, np.ndarray]


def first_samples(given: Mapping[str, Any], count: int, device: torch.device) -> Iterator[ShownSample]:
    """`given` is a plain config. Probes take no samples, so their large models are left out."""
    checked = read_data(given)
    run = Run(checked, checked.split(), RunFolder(Path(given["work_dir"])), device)
    config = chosen_from_data(with_settings(given, {"recipe.effort": "quick"} if "recipe" in given else {}), run)
    config = with_settings(config, untuned(config))
    model = place(build_model(config["model"], checked.class_names), device)
    for adapter in getattr(model.front_end, "adapters", {}).values():  # a clip's backbone plays no part in its sample
        adapter.init_weights()
    checked.prepare(model, run.split.train)
    settings = construct(LoaderSettings, config.get("train_dataloader", {}), "train_dataloader")
    samples, sampler = training_samples(model, settings, run.split.train)
    for index, seed in islice(chain.from_iterable(BatchPlan(sampler, 1, config["randomness"]["seed"])), count):
        inputs, labels = samples.sample(index, np.random.default_rng(seed))
        video = samples.records[samples.videos[index]].name
        yield ShownSample(video, samples.caption(labels), model.front_end.pictures(inputs))
