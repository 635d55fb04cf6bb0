"""`vidtoolbox.quantize`: a copy of a model that runs in int8, if that leaves its score as it was."""

import logging
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from vidtoolbox.errors import DataError, VideoError, VidtoolboxError, require
from vidtoolbox.inference.card import model_path
from vidtoolbox.inference.model_file import read_model_file, write_model_file
from vidtoolbox.inference.predictor import load
from vidtoolbox.inference.scoring import labelled_videos, scores_on
from vidtoolbox.models import VideoModel
from vidtoolbox.models.fast.int8 import int8_layers, measure_ranges
from vidtoolbox.models.front_ends.base import some_rows
from vidtoolbox.models.weights import State
from vidtoolbox.ops import int8
from vidtoolbox.outputs.ownership import OutputGuard
from vidtoolbox.structures import VideoRecord
from vidtoolbox.tasks.base import FEWEST_CASES
from vidtoolbox.video import open_video

logger = logging.getLogger(__name__)

MARGIN = 0.005
_SAMPLE_CLIPS = 32


def quantize(
    model: str | Path,
    out: str | Path,
    data: str | Path | None = None,
    subset: str | None = None,
    options: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write the copy to `out`, and return the `metric`, its value `before` and `after`, and the number of `videos`.

    Raises `VidtoolboxError`, and writes nothing, if int8 moves the model's main score by over 0.005.
    """
    out, guard = Path(out).expanduser(), OutputGuard(overwrite, [model_path(model)])
    require(out.suffix == ".safetensors", f"The copy's name must end in .safetensors, unlike {out}.")
    guard.check([out])
    require(int8.is_usable(), "int8 needs a processor with AVX-512 VNNI.")
    card, state, earlier_ranges = read_model_file(model)
    require(not earlier_ranges, f"{model} is quantized already.")
    options = {**({"data.path": str(data)} if data else {}), **(options or {})}
    require(
        all(key.startswith("data.") for key in options),
        "Only data.* settings can be changed here, since the model is checked as it is saved.",
    )
    original = load(model, "cpu", options=options)
    require(
        any(map(int8_layers, original.model.backbones_in_auto().values())),
        "This model has nothing to run in int8, which takes a TDN, C3D or Pretrained backbone whose precision is auto. "
        "A recipe's model has none if training kept only its motion stream.",
    )
    scored = labelled_videos(original, subset)
    if (cases := sum(len(record.labels) for record in scored)) < FEWEST_CASES:
        mend = "Label more videos." if subset == "all" else "To check it on the training videos too, add --subset all."
        raise DataError(f"Checking int8 takes {FEWEST_CASES} labelled clips or actions, and there are {cases}. {mend}")
    scored_paths = {record.path for record in scored}
    others = [record for record in labelled_videos(original, "all") if record.path not in scored_paths]
    ranges = _ranges(original.model, others or scored)
    require(ranges, "No clip could be measured, so there is nothing to check.")

    quantized = load(model, "cpu", options=options)
    quantized.model.use_int8(ranges)
    metric, metrics = original.model.task.main_score, original.model.task.build_metrics()
    before, after = (scores_on(predictor, scored, metrics)[0][metric] for predictor in (original, quantized))
    if abs(after - before) > MARGIN:
        raise VidtoolboxError(
            f"int8 moves {metric} from {before:.4f} to {after:.4f} on {len(scored)} videos, which is over {MARGIN}. "
            "Nothing was written: go on using the model as it is."
        )
    with guard.writing(out):
        write_model_file(out, card, state, ranges)
    return {"metric": metric, "before": before, "after": after, "videos": len(scored)}


def _ranges(model: VideoModel, records: Sequence[VideoRecord]) -> State:
    """From clips of videos that are spread over the data, and so over its classes."""
    chosen = some_rows(np.arange(len(records)), _SAMPLE_CLIPS)
    logger.info("Measuring the layers' ranges on clips from %d videos.", len(chosen))
    clips: dict[Any, list[Tensor]] = defaultdict(list)
    for number in chosen:
        try:
            with open_video(records[number].path, model.reader) as video:
                for backbone, batch in model.front_end.sample_clips(video, math.ceil(_SAMPLE_CLIPS / len(chosen))):
                    clips[backbone].append(batch)
        except VideoError as error:
            logger.warning("Skipped: %s", error)
    return {
        f"{name}.{layer}": values
        for name, backbone in model.backbones_in_auto().items()
        for layer, values in measure_ranges(backbone, clips[backbone]).items()
    }
