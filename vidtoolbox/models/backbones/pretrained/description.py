"""All that a pretrained model is besides its weights, read from its small JSON files."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from vidtoolbox.models.backbones.pretrained.families import family_of
from vidtoolbox.runtime.hub import Repository

# These say nothing of the features, or would have transformers fetch and run other code.
_DROPPED_KEYS = frozenset(
    "id2label label2id dtype torch_dtype transformers_version name_or_path auto_map custom_pipelines "
    "attn_implementation experts_implementation quantization_config fusion_config transformers_weights "
    "return_dict torchscript output_attentions output_hidden_states".split()
)


@dataclass(frozen=True)
class Description:
    """Plain data, so that it can travel in a model file."""

    config: dict[str, Any]  # transformers' config of the vision part
    pixel_mean: list[float]  # on the scale of 0 to 255
    pixel_std: list[float]
    side: int  # of the frames that the model usually gets, in pixels

    @classmethod
    def read(cls, repository: Repository) -> "Description":
        whole = repository.config()
        family = family_of(whole)
        # Models that also read text keep the vision part apart, and older ones do so under two keys.
        nested = {**(whole.get("vision_config") or {}), **(whole.get("vision_config_dict") or {})}
        vision = nested if "vision_config" in whole else whole
        config = essentials({**vision, "model_type": whole["model_type"]})
        stated = {key: value for key, value in repository.processor_config().items() if value is not None}
        processor = {"rescale_factor": 1 / 255, **family.processor_defaults, **stated}
        mean, std = processor["image_mean"], processor["image_std"]
        if not processor.get("do_normalize", True):
            mean, std = [0] * 3, [1] * 3
        scale, offset = processor["rescale_factor"], 1 if processor.get("offset") else 0
        crop = processor.get("crop_size") if processor.get("do_center_crop", True) else None
        side = crop.get("height") if isinstance(crop, dict) else crop
        return cls(
            config,
            pixel_mean=[round((value + offset) / scale, 4) for value in mean],
            pixel_std=[round(value / scale, 4) for value in std],
            side=side or family(config, None, None).side,
        )

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "Description":
        """They may come from a stranger's model file, and so are trusted no more than a download."""
        fields = json.loads(json.dumps(settings))
        return cls(**{**fields, "config": essentials(fields.get("config", {}))})


def essentials(config: Mapping[str, Any]) -> dict[str, Any]:
    """Private keys go too: `_name_or_path` tells of its author's folders."""
    return {
        key: value
        for key, value in config.items()
        if value not in (None, {}) and not key.startswith("_") and key not in _DROPPED_KEYS
    }
