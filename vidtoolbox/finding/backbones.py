"""The pretrained models that searches use, each as its pinned `backbone` and its `preprocessing`."""

from typing import Any

from vidtoolbox.models.backbones import Pretrained

MOTION_MODEL = "facebook/vjepa2-vitl-fpc16-256-ssv2"
EXAMPLE_MODELS = (MOTION_MODEL, "microsoft/xclip-base-patch32")

Pinned = dict[str, Any]


def for_words(name: str, frames: int) -> Pinned:
    """Three square crops keep the proportions, which words depend on, and between them see a wide frame."""
    backbone = _pinned({"type": "Pretrained", "name": name, "frames": frames, "brighten": True})
    side = backbone["description"]["side"]
    return {"backbone": backbone, "preprocessing": {"resize": side, "crop": side, "crops": 3}}


def for_examples(name: str) -> Pinned:
    """V-JEPA 2 is set as in the recipes, which share its cached features where the clips are the same."""
    clips = {"frames": 16, "crop_size": 128} if name == MOTION_MODEL else {}
    return {"backbone": _pinned({"type": "Pretrained", "name": name, **clips, "brighten": True}), "preprocessing": None}


def _pinned(backbone: dict[str, Any]) -> dict[str, Any]:
    return backbone | Pretrained.pinned(backbone)
