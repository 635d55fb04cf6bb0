"""A model whose network is an exported graph on ONNX Runtime. All else is the code that a torch model uses."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vidtoolbox.data import FrameSampler, SlidingWindows
from vidtoolbox.errors import WeightsError
from vidtoolbox.features import Extractor, FlowExtractor, PictureExtractor, ReadyFeatures
from vidtoolbox.features.clips import ClipExtractor
from vidtoolbox.features.preprocessing import Preprocessing
from vidtoolbox.feeds.base import Cutter, Feed, Piece, features_name
from vidtoolbox.feeds.clips import SampledFeed, WindowFeed
from vidtoolbox.feeds.step_cutter import Steps
from vidtoolbox.feeds.steps import StepFeed
from vidtoolbox.inference.card import read_graph
from vidtoolbox.model_core import ModelCore
from vidtoolbox.readouts.base import Readout, Rows
from vidtoolbox.readouts.points import PointReadout
from vidtoolbox.readouts.steps import BoutReadout, PeakReadout
from vidtoolbox.readouts.whole_video import WholeVideoReadout
from vidtoolbox.readouts.windows import GatedReadout, ProposalReadout, WindowReadout
from vidtoolbox.registry import FRAME_SAMPLERS, Settings, parameters
from vidtoolbox.runtime.cores import usable_cores
from vidtoolbox.structures import ClipLayout

PARTS_KEY = "parts"
READOUTS = (GatedReadout, ProposalReadout, WindowReadout, PointReadout, PeakReadout, BoutReadout, WholeVideoReadout)
"""Each before its base."""


def readout_settings(kind: type[Readout]) -> tuple[str, ...]:
    return "stretch_steps", "context_steps", "step_multiple", *kind.settings


class OnnxModel(ModelCore):
    def __init__(self, path: Path, settings: Settings, class_names: Sequence[str]) -> None:
        graph = read_graph(path)
        parts = json.loads(next(entry.value for entry in graph.metadata_props if entry.key == PARTS_KEY))
        if not (parts["feed"] and parts["readout"]):
            raise WeightsError(
                f"{path} has a plugin's front end, stream or decoder, which only its model file can run."
            )
        own = {name: value for name, value in settings.items() if name in parameters(ModelCore)}
        super().__init__(**{**own, "task": parts["task"], "class_names": class_names})
        kind = next(kind for kind in READOUTS if kind.__name__ == parts["readout"]["type"])
        self.decoder = kind()
        vars(self.decoder).update({name: parts["readout"][name] for name in readout_settings(kind)})
        staged = {name for name, own in parts["feed"].get("extractors", {}).items() if own["type"] == "clips"}
        inputs = [features_name(given.name) if given.name in staged else given.name for given in graph.graph.input]
        self._outputs = [output.name for output in graph.graph.output]
        self._session = _session(graph, inputs, self._outputs)
        self.front_end = _feed(parts["feed"], graph, self.reader, self.decoder.step_multiple)

    def run(self, piece: Piece) -> Rows:
        inputs = piece.inputs if isinstance(piece.inputs, dict) else {"frames": piece.inputs}
        return dict(zip(self._outputs, self._session.run(self._outputs, inputs)))


def _session(graph: Any, inputs: list[str], outputs: list[str]) -> Any:
    """For the part of the graph between these values."""
    import onnxruntime
    from onnx.utils import Extractor as PartOfGraph

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = usable_cores(), 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # decoding needs the cores
    part = PartOfGraph(graph).extract_model(inputs, outputs)
    return onnxruntime.InferenceSession(part.SerializeToString(), options, providers=["CPUExecutionProvider"])


def _clip_sizes(described: Mapping[str, Any]) -> tuple[ClipLayout, Preprocessing]:
    layout = ClipLayout(described["segments"], described["frames_per_segment"])
    return layout, Preprocessing(described["resize"], described["crop"], described["crops"])


def _feed(part: Mapping[str, Any], graph: Any, reader: str | Settings, step_multiple: int) -> Feed:
    if part["type"] == "steps":
        extractors = {name: _extractor(name, own, graph) for name, own in part["extractors"].items()}
        return _RawSteps(extractors, part, reader, step_multiple)
    feed: Any = WindowFeed() if part["type"] == "windows" else SampledFeed()
    feed.layout, feed.preprocessing = _clip_sizes(part["clips"])
    if part["type"] == "windows":
        feed.windows = SlidingWindows(**part["windows"])
    else:
        feed.sampling = FRAME_SAMPLERS.build_as(FrameSampler, part["sampling"], layout=feed.layout)
    return feed


def _extractor(name: str, part: Mapping[str, Any], graph: Any) -> Extractor:
    settings = {key: value for key, value in part.items() if key != "type"}
    if part["type"] == "clips":
        return _GraphClips(name, _session(graph, [name], [features_name(name)]), **settings)
    return {"flow": FlowExtractor, "picture": PictureExtractor}.get(part["type"], ReadyFeatures)(**settings)


class _GraphClips(ClipExtractor):
    def __init__(self, name: str, session: Any, clips: Mapping[str, Any], channels: int, **times: Any) -> None:
        super().__init__(*_clip_sizes(clips), **times)
        self._name, self._session, self.step_shape = name, session, (channels,)

    def identity(self) -> Any:
        return "an exported graph"  # which never trains, so the cache holds nothing under this

    def _features(self, batch: np.ndarray) -> np.ndarray:
        return self._session.run(None, {self._name: batch})[0].mean(axis=1).clip(-6e4, 6e4)


class _RawSteps(StepFeed):
    """The graph holds the adapters too, so a piece has the steps' own values, with the adapters' context as well."""

    def __init__(
        self, extractors: Mapping[str, Extractor], part: Mapping[str, Any], reader: str | Settings, step_multiple: int
    ) -> None:
        self._extractors, self.rate, self.class_strides = extractors, part["rate"], part["class_strides"]
        self.reader, self._further_context = reader, math.ceil(part["context"] / step_multiple) * step_multiple

    @property
    def extractors(self) -> Mapping[str, Extractor]:
        return self._extractors

    def cutter(self, length: int, context: int) -> Cutter:
        # A network with no context of its own pools over its whole piece, which must then be no longer.
        return super().cutter(length, context and context + self._further_context)

    def encoded(self, values: Steps) -> Steps:
        return values

    def piece_inputs(self, encoded: Steps) -> dict[str, np.ndarray]:
        inputs: dict[str, np.ndarray] = {}
        for name, values in encoded.items():
            if isinstance(self._extractors[name], ClipExtractor):
                inputs |= {
                    features_name(name): values[None].astype(np.float32),
                    f"{name}_clip_of_step": np.arange(len(values)),
                }
            else:
                inputs[name] = values[None].astype(np.float32)
        return inputs
