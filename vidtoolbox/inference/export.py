"""ONNX: the network with its normalisation inside, and all else that a caller needs as metadata."""

import json
import logging
import tempfile
import warnings
from collections.abc import Mapping
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from vidtoolbox.demo.footage import make_moving_then_still
from vidtoolbox.errors import VidtoolboxError, require
from vidtoolbox.feeds.base import features_name
from vidtoolbox.inference.card import FORMAT_VERSION, KEY
from vidtoolbox.inference.onnx_model import PARTS_KEY, READOUTS, readout_settings
from vidtoolbox.inference.predictor import Predictor
from vidtoolbox.models import VideoModel
from vidtoolbox.models.backbones import Pretrained
from vidtoolbox.models.streams.base import ExportInputs
from vidtoolbox.plugins import package_of
from vidtoolbox.runtime.files import replacing
from vidtoolbox.video import open_video

TOLERANCE = 1e-4
_LEAST_SCORE = 1e-4  # ONNX Runtime's sigmoid is off by about 1e-7, which is much of any smaller score
_CHECKED_SIZES = ((1, 7), (3, 150))  # batch and steps: other than those that the graph is traced with


class Graph(nn.Module):
    """A model as a function of plain tensors."""

    def __init__(self, model: VideoModel, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *tensors: Tensor) -> dict[str, Tensor]:
        inputs = self.model.front_end.from_export_inputs(dict(zip(self.names, tensors)))
        return self.model.decoder.exported(self.model, inputs)


def export_onnx(predictor: Predictor, path: Path, check_video: str | Path | None = None) -> float:
    """Returns the largest relative difference from the model, on generated video and on `check_video`."""
    missing = [name for name in ("onnx", "onnxscript", "onnxruntime") if find_spec(name) is None]
    require(not missing, f"Export needs the `onnx` extra: pip install {' '.join(missing)}")
    model = predictor.model
    if not isinstance(model, VideoModel):
        raise VidtoolboxError("This model is an export already.")
    for backbone in (module for module in model.modules() if isinstance(module, Pretrained)):
        backbone.precision = "float32"  # ONNX Runtime has few operators in bfloat16
    with tempfile.TemporaryDirectory() as folder:
        # Decoded video, since random numbers lack what real input has: exact zeros where nothing moves.
        videos = [*make_moving_then_still(Path(folder)), *([check_video] if check_video else [])]
        traced = _inputs(model, videos[0], 2, max(4 * getattr(model.neck, "stride", 8) + 3, 35))
        checked = [_inputs(model, video, *sizes) for video in videos for sizes in _CHECKED_SIZES]
    graph = Graph(model, list(traced)).eval()
    exported = _staged(model, traced)
    card = replace(predictor.card, config={"model": predictor.config["model"]}, history={})
    facts = {
        "task": model.task.name,
        "class_names": model.output_names,
        "preprocessing": model.front_end.describe(),
        "config": predictor.config["model"],
        "min_score": model.min_score,
        KEY: asdict(replace(card, format_version=FORMAT_VERSION)),
        PARTS_KEY: _portable_parts(model),
    }
    for name, value in facts.items():
        exported.metadata_props.add(key=name, value=json.dumps(value))
    with replacing(path) as scratch:
        scratch.write_bytes(exported.SerializeToString())
        difference = _largest_difference(graph, scratch, checked)
        if not difference <= TOLERANCE:
            raise VidtoolboxError(
                f"The exported model differs from this one by {difference:.1e}, so it was not written."
            )
    return difference


def _portable_parts(model: VideoModel) -> dict[str, Any]:
    """A plugin's subclass may read or decode in its own way, which the settings would not tell."""
    feed, decoder = (
        part if package_of(type(part)) == "vidtoolbox" else None for part in (model.front_end, model.decoder)
    )
    kind = next((kind for kind in READOUTS if isinstance(decoder, kind)), None)
    readout = kind and {"type": kind.__name__, **{name: getattr(decoder, name) for name in readout_settings(kind)}}
    return {"task": model.task.name, "feed": feed and model.front_end.portable(), "readout": readout}


def _staged(model: VideoModel, inputs: ExportInputs) -> Any:
    """One graph. Each frozen backbone is traced alone, so that a caller can cut the graph at its features."""
    from onnx import compose

    later, stages = dict(inputs), {}
    for name, stage in model.front_end.export_stages().items():
        clips, axes = later.pop(name)
        with torch.no_grad():
            later[features_name(name)] = stage(clips), axes
        traced = _trace(stage.eval(), {name: (clips, axes)}, [features_name(name)], (axes,))
        del traced.graph.value_info[:]  # whose names for free sizes would clash with the other graphs'
        stages[name] = compose.add_prefix(traced, f"{name}/", rename_inputs=False, rename_outputs=False)
    rest = Graph(model, list(later)).eval()
    with torch.no_grad():
        outputs = list(rest(*(values for values, _ in later.values())))
    whole = _trace(rest, later, outputs, (tuple(axes for _, axes in later.values()),))
    for name, traced in stages.items():
        whole = compose.merge_models(traced, whole, [(features_name(name), features_name(name))])
        whole.graph.value_info.extend(traced.graph.output)
    in_order = sorted(whole.graph.input, key=lambda given: list(inputs).index(given.name))
    del whole.graph.input[:]
    whole.graph.input.extend(in_order)
    return whole


def _inputs(model: VideoModel, video: str | Path, batch: int, steps: int) -> ExportInputs:
    with open_video(video) as opened:
        inputs = model.front_end.export_inputs(opened, steps)
    return {
        name: (_batched(values, batch) if axes[0] == "batch" else values, axes)
        for name, (values, axes) in inputs.items()
    }


def _batched(values: Tensor, batch: int) -> Tensor:
    """Each input of the batch starts at another time, so that a graph that mixes them up is found out."""
    return torch.cat([values.roll(number, dims=1) for number in range(batch)])


def _trace(graph: nn.Module, inputs: ExportInputs, outputs: list[str], free_axes: Any) -> Any:
    tensors = tuple(values for values, _ in inputs.values())
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with torch.no_grad(), warnings.catch_warnings():
        for category in (UserWarning, FutureWarning):  # the exporter's, about its own workings
            warnings.filterwarnings("ignore", category=category, module="(?!vidtoolbox)")
        try:
            program: Any = torch.onnx.export(
                graph,
                tensors,
                input_names=list(inputs),
                output_names=outputs,
                dynamic_shapes=free_axes,
                dynamo=True,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            raise VidtoolboxError(
                f"torch {torch.__version__} could not export this model: {error.__cause__ or error}"
            ) from error
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with this machine's paths
    return program.model_proto


def _largest_difference(graph: Graph, path: Path, batches: list[ExportInputs]) -> float:
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    differences = []
    for batch in batches:
        inputs = {name: values for name, (values, _) in batch.items()}
        with torch.no_grad():
            expected = {name: values.double().numpy() for name, values in graph(*inputs.values()).items()}
        actual = session.run(list(expected), {name: values.numpy() for name, values in inputs.items()})
        differences += _differences(dict(zip(expected, actual)), expected)
    return float(np.max(differences))  # NumPy's, since Python's would pass over a NaN


def _differences(actual: Mapping[str, np.ndarray], expected: Mapping[str, np.ndarray]) -> list[float]:
    pairs = [(actual[name], values) for name, values in expected.items()]
    if "class_scores" in expected:  # a saturated score would hide any difference, which its logarithm shows
        pairs.append(tuple(np.log(side["class_scores"].clip(_LEAST_SCORE)) for side in (actual, expected)))
    return [np.linalg.norm(ours - right) / np.maximum(np.linalg.norm(right), 1e-3) for ours, right in pairs]
