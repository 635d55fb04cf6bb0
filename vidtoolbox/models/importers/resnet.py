"""ImageNet ResNets in torchvision's and timm's layout."""

import re

from vidtoolbox.errors import WeightsError, some
from vidtoolbox.models.weights import State


def block_key(key: str, bottleneck: bool) -> str:
    """Our name for a key inside a stage, such as `0.bn2.weight`."""
    units = {"1": "first", "2": "middle" if bottleneck else "last", "3": "last"}
    key = re.sub(r"^(\d+)\.conv(\d)\.", lambda match: f"{match[1]}.{units[match[2]]}.conv.", key)
    key = re.sub(r"^(\d+)\.bn(\d)\.", lambda match: f"{match[1]}.{units[match[2]]}.norm.", key)
    return key.replace("downsample.0.", "shortcut.conv.").replace("downsample.1.", "shortcut.norm.")


def translate(foreign: State, own: State) -> State:
    """A TDN's starting state. What ImageNet has no counterpart of keeps its value in `own`."""
    if "conv1.weight" not in foreign or "layer1.0.conv1.weight" not in foreign:
        raise WeightsError(f"These are neither a ResNet's weights nor a TDN's: the keys are {some(foreign, 3)}.")
    bottleneck = "layer1.0.conv3.weight" in foreign
    state = {}
    for key, value in foreign.items():
        if stage := re.match(r"layer(\d)\.(.*)", key):
            state[f"stages.{int(stage[1]) - 1}.{block_key(stage[2], bottleneck)}"] = value
        elif not key.startswith("fc."):
            state[key.replace("conv1.", "stem.conv.").replace("bn1.", "stem.norm.")] = value
    if "short_term.stem.conv.weight" in own:
        first_stage = {key: value for key, value in state.items() if key.startswith("stages.0.")}
        state |= {key.replace("stages.0.", "short_term.stage."): value for key, value in first_stage.items()}
        # The mean over the colours, repeated and not rescaled.
        differences = own["short_term.stem.conv.weight"].shape[1]
        state["short_term.stem.conv.weight"] = (
            state["stem.conv.weight"].mean(1, keepdim=True).repeat(1, differences, 1, 1)
        )
    fresh = re.compile(r"pixel_|short_term\.(weights|stem\.norm)|.*\.temporal\.")
    return {key: value for key, value in own.items() if fresh.match(key)} | state
