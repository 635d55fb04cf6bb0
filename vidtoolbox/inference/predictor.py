"""A saved model, ready to predict."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from mmengine.config import Config

from vidtoolbox import __version__
from vidtoolbox.config import apply_options, completed_from
from vidtoolbox.errors import ConfigError, VideoError, require, require_share, some
from vidtoolbox.inference.analysis import PushedVideo
from vidtoolbox.inference.card import ModelCard, is_exported, model_path, read_card
from vidtoolbox.inference.pipeline import analyse_opened, analyse_videos
from vidtoolbox.inference.score_store import ScoreStore
from vidtoolbox.inference.stream import Stream
from vidtoolbox.model_core import ModelCore
from vidtoolbox.plugins import load_files
from vidtoolbox.regions import WHOLE, Region, region_of, with_region
from vidtoolbox.registry import parameters
from vidtoolbox.structures import Prediction, VideoResult
from vidtoolbox.video import Cropped, VideoReader
from vidtoolbox.video.cache import fingerprint
from vidtoolbox.video.spooling import as_file

Video = str | Path | bytes | BinaryIO | VideoReader | Iterable[np.ndarray]
"""A path or URL; a file's contents, or an open file; an open reader; or uint8 RGB frames of (height, width, 3)."""

Where = Sequence[int] | str | None
"""A region as (x, y, width, height), or "whole". By default it is the model's own, or else the whole frame."""


class Predictor:
    """What `vidtoolbox.load` returns. It is safe to share among threads."""

    def __init__(self, model: Any, card: ModelCard, config: dict[str, Any], store: ScoreStore | None) -> None:
        self.model, self.card, self.config = model, card, config  # a VideoModel, or an OnnxModel
        self._store = store

    @cached_property
    def fast_model(self) -> ModelCore:
        """What predicts: made from `model` on first use."""
        return self.model.for_inference()

    @property
    def class_names(self) -> list[str]:
        return self.model.output_names

    @property
    def task(self) -> str:
        """The name of its task, such as "classify" or "detect"."""
        return self.model.task.name

    def threshold_for(self, recall: float | None = None, precision: float | None = None) -> float:
        """The `min_score` that gave this recall, or else this precision, in training's cross-validation."""
        return self.card.threshold_for(recall, precision)

    def predict(
        self, video: Video, min_score: float | None = None, fps: float | None = None, region: Where = None
    ) -> list[Prediction]:
        """Labels or segments, best first, that score at least `min_score`; by default the model's own threshold."""
        min_score = self.model.min_score if min_score is None else min_score
        require_share(min_score=min_score)
        return self.analyse(video, fps, region).predictions(min_score)

    def analyse(self, video: Video, fps: float | None = None, region: Where = None) -> VideoResult:
        """Every segment whatever its score, and the model's curves. Frames need their `fps`."""
        is_file = isinstance(video, bytes | bytearray | memoryview) or hasattr(video, "read")
        if not (is_file or isinstance(video, str | os.PathLike)):
            return self._analyse_frames(video, fps, self._one_region(region))  # type: ignore[arg-type]
        require(fps is None, "fps goes with frames. A video file has its own times.")
        if isinstance(video, VideoReader):
            own = None if isinstance(video, Cropped) else self._one_region(region)
            return analyse_opened(self.fast_model, Cropped(video, own) if own else video)
        with as_file(video) if is_file else nullcontext(video) as path:
            (outcome,) = self.analyse_many([path], region)  # type: ignore[list-item]
            if isinstance(outcome, VideoError):
                raise outcome
        return outcome

    def stream(self, min_score: float | None = None, region: Where = None) -> Stream:
        """For one live video, whose frames are pushed in. Each stream is for one thread at a time."""
        min_score = self.model.min_score if min_score is None else min_score
        require_share(min_score=min_score)
        return Stream(self.fast_model, min_score, self._one_region(region))

    def analyse_many(self, videos: Sequence[str | Path], region: Where = None) -> Iterator[VideoResult | VideoError]:
        """`analyse` for each video, decoding ahead. A bad video gives its error and costs the others nothing."""
        require(
            not isinstance(videos, str | os.PathLike), f"analyse_many takes a list. For {videos} alone, call analyse."
        )
        paths = [video if region_of(video) else with_region(video, self._one_region(region)) for video in videos]
        return analyse_videos(self.fast_model, paths, self._store)

    def _one_region(self, region: Where) -> Region | None:
        own = self.model.regions
        if region is not None:
            return None if region == WHOLE else Region.parse(region)
        require(
            len(own) < 2,
            f"This model looks at {len(own)} regions. Say which, as in region={tuple(own[0]) if own else ''}.",
        )
        return own[0] if own else None

    def _analyse_frames(self, frames: Iterable[np.ndarray], fps: float | None, region: Region | None) -> VideoResult:
        if fps is None or not 0 < fps < math.inf:
            raise ConfigError(f"A video is a path, or frames with their rate, such as fps=30. Here fps is {fps}.")
        video = PushedVideo(self.fast_model, region)
        for number, frame in enumerate(frames):
            video.push(frame, number / fps)
        return video.finish()


def load(
    path: str | Path,
    device: str | None = None,
    plugins: Iterable[str | Path] = (),
    options: Mapping[str, Any] | None = None,
    keep_scores: str | Path | None = None,
    config: Config | None = None,
) -> Predictor:
    """Open a model file, or an exported .onnx file, which needs no torch.

    `plugins` are files to import first. `options` change settings, as in {"model.post_processors.3.threshold": 0.3}.
    `keep_scores` is a folder where raw scores are kept and found again. `config` takes the place of the saved one.
    """
    load_files(plugins)
    card = read_card(path)
    saved = {key: value for key, value in card.config.items() if value is not None}
    settings = Config(saved if config is None else config.to_dict())
    apply_options(settings, options or {})
    resolved = settings.to_dict()
    if config is not None:  # after the options, as in training: they may name a stream that it went on to drop
        resolved["model"] = completed_from(resolved.get("model", {}), saved["model"])
    model = (_exported if is_exported(path) else _on_torch)(model_path(path), card, resolved["model"], device)
    store = None
    if keep_scores is not None:
        afterwards = ("post_processors", "calibration", "min_score", "labels_per_window", "arrays")
        network = {key: value for key, value in resolved["model"].items() if key not in afterwards}
        store = ScoreStore(Path(keep_scores), fingerprint(model_path(path), [network, __version__]))
    return Predictor(model, card, resolved, store)


def _on_torch(path: Path, card: ModelCard, settings: Mapping[str, Any], device: str | None) -> ModelCore:
    require(find_spec("torch"), f"{path} needs torch. Without it, use the .onnx file that `vidtoolbox export` writes.")
    from vidtoolbox.inference.model_file import read_model_file, restore_model
    from vidtoolbox.runtime.device import choose_device, place

    target = choose_device(device)
    _, state, int8_ranges = read_model_file(path)
    model = place(restore_model(card, state, settings, path), target).eval()
    model.use_int8(int8_ranges)
    return model


def _exported(path: Path, card: ModelCard, settings: Mapping[str, Any], device: str | None) -> ModelCore:
    from vidtoolbox.inference.onnx_model import OnnxModel

    require(device in (None, "auto", "cpu"), f"An .onnx file runs on the CPU, not on {device}.")
    fixed = {name for name, value in settings.items() if _plain(value) != _plain(card.config["model"].get(name))}
    fixed -= set(parameters(ModelCore))
    require(not fixed, f"An .onnx file has fixed its {some(sorted(fixed))}. Change that when you export it.")
    return OnnxModel(path, settings, card.class_names)


def _plain(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
