"""The classifier for small data."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vidtoolbox.errors import require_count
from vidtoolbox.models.recognizer import one_row_for_each_class
from vidtoolbox.models.step_model import StepModel, with_context
from vidtoolbox.registry import MODELS
from vidtoolbox.structures import Segments
from vidtoolbox.video import VideoInfo


@MODELS.register_module()
class StepRecognizer(StepModel):
    """Gives a whole video one class from its steps. Over `max_steps`, it averages the scores of stretches that long."""

    task = "classify"
    dataset = "LabelledSteps"

    def __init__(self, max_steps: int = 256, **step_model: Any) -> None:
        super().__init__(**step_model)
        require_count(max_steps=max_steps)
        self.max_steps = max_steps
        self.require_fields(["class_scores"])

    def scores(self, info: VideoInfo, batches: Iterable[dict[str, np.ndarray]]) -> dict[str, Tensor]:
        sums: dict[str, Tensor] = {}
        for steps, _, own in with_context(self.encoded_steps(batches), self.max_steps, 0):
            for name, values in {**self.fields_of(steps), "steps": torch.ones(())}.items():
                sums[name] = sums.get(name, 0) + values * (own.stop - own.start)
        count = sums.pop("steps")
        whole = torch.tensor([[0, info.duration]], dtype=torch.float64)
        return {**{name: (values / count)[None] for name, values in sums.items()}, "segment": whole}

    def candidates(self, raw: Segments) -> Segments:
        return one_row_for_each_class(raw)
