"""The features of the videos that are searched."""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidtoolbox.errors import VideoError
from vidtoolbox.features import FeatureStore
from vidtoolbox.finding.backbones import Pinned
from vidtoolbox.models.streams.vectors import backbone_extractor
from vidtoolbox.regions import file_of
from vidtoolbox.runtime.device import choose_device, place
from vidtoolbox.video import VideoInfo, open_video
from vidtoolbox.video.survey import survey

Source = str | Path


class Features(NamedTuple):
    """One video's: for each model, (steps, channels)."""

    rows: list[np.ndarray]
    info: VideoInfo


def store_of(models: Sequence[Pinned], every: float, span: float, device: str | None) -> FeatureStore:
    extractors = {}
    for number, model in enumerate(models):
        extractor = backbone_extractor(model["backbone"], model["preprocessing"], float(every), float(span), 1)
        extractor.backbone.init_weights()
        place(extractor.backbone, choose_device(device)).eval()
        extractors[str(model["backbone"]["name"] or f"features {number + 1}").rpartition("/")[2]] = extractor
    return FeatureStore(extractors, 1 / every)


def features_of_all(store: FeatureStore, videos: Sequence[Source]) -> list[Features | VideoError]:
    infos = survey(videos)  # type: ignore[arg-type]
    files = {
        Path(v): info for v, info in zip(videos, infos) if isinstance(info, VideoInfo) and Path(file_of(v)).exists()
    }
    store.fill(files)
    outcomes: list[Features | VideoError] = []
    for video, info in zip(videos, infos):
        try:
            outcomes.append(info if isinstance(info, VideoError) else features_of(store, video))
        except VideoError as error:
            outcomes.append(error)
    return outcomes


def features_of(store: FeatureStore, source: Source, steps: slice | None = None) -> Features:
    """From the cache, where it has them."""
    since, until = (steps.start / store.rate, steps.stop / store.rate) if steps else (0.0, math.inf)
    with open_video(source) as video, closing(store.side_by_side(video, store.extractors, since, until)) as each:
        by_step: list[Mapping[str, np.ndarray]] = list(each)
    return Features([np.array([step[name] for step in by_step], np.float32) for name in store.extractors], video.info)
