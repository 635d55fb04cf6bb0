"""The backbone that runs a model from Hugging Face or a local folder."""

import hashlib
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn

from vidtoolbox.errors import require, require_choice, require_count
from vidtoolbox.models.backbones.base import Backbone, state_digest
from vidtoolbox.models.backbones.pretrained import brightening
from vidtoolbox.models.backbones.pretrained.description import Description
from vidtoolbox.models.backbones.pretrained.families import family_of
from vidtoolbox.models.backbones.pretrained.networks import with_layers
from vidtoolbox.models.backbones.pretrained.weights import PublicWeights, Weights
from vidtoolbox.registry import MODELS, Settings
from vidtoolbox.runtime.hub import Repository
from vidtoolbox.runtime.precision import PRECISIONS, frozen_dtype
from vidtoolbox.structures import ClipLayout


@MODELS.register_module()
class Pretrained(Backbone):
    """A video or image model by its `name` on Hugging Face, or from a folder. See docs/pretrained.md.

    `fine_tune` is how many of the last blocks are trained, or "all". Frozen weights load on the first forward pass,
    and are part of the state only if `embed`. `revision`, `sha256` and `description` are what `pinned` gives.
    `pretrained` is a folder that holds the named model's files, or one of our model files to start from.

    Outputs: features; token_mean from V-JEPA 2; segments from X-CLIP and the image models.
    """

    keeps_plain_form = True  # it chooses its own precision and fast paths

    def __init__(
        self,
        name: str | None = None,
        revision: str | None = None,
        sha256: str | None = None,
        frames: int | None = None,
        crop_size: int | None = None,
        fine_tune: int | Literal["all"] = 0,
        embed: bool = False,
        precision: str = "auto",
        brighten: bool = False,
        description: Settings | None = None,
        pretrained: str | None = None,
    ) -> None:
        require_choice("precision", precision, PRECISIONS)
        source = {"name": name, "revision": revision, "description": description, "pretrained": pretrained}
        repository, described = _repository(source), _description(source)
        super().__init__(
            None if _is_model_folder(pretrained) else pretrained, described.pixel_mean, described.pixel_std
        )
        require_count(
            **{key: value for key, value in (("frames", frames), ("crop_size", crop_size)) if value is not None}
        )
        self.family = family_of(described.config)(described.config, frames, crop_size or described.side)
        self.family.check_clip_size()
        require(
            fine_tune == "all" or (type(fine_tune) is int and 0 <= fine_tune <= self.family.depth),
            f"fine_tune is a number of blocks from 0 to {self.family.depth}, or 'all', not {fine_tune!r}.",
        )
        self.layout, self.shapes = ClipLayout(self.family.frames), self.family.shapes()
        self.precision, self.brighten = precision, brighten
        self.exchanged_layers: dict[str, nn.Module] = {}  # by a fast twin
        public = PublicWeights(self.family, repository, sha256)
        self.weights = Weights(public, fine_tune, embed or _must_embed(source), may_be_saved=description is not None)

    @classmethod
    def pinned(cls, settings: Settings) -> dict[str, Any]:
        """Unless their hash is given, this downloads the weights that are not in the cache."""
        repository = _repository(settings)
        if repository is None:
            return {}
        pins: dict[str, Any] = {"revision": repository.commit()}
        settings = {**settings, **pins}  # so that all that follows is of one commit
        pins["description"] = asdict(_description(settings))
        pins["sha256"] = settings.get("sha256") or replace(repository, revision=pins["revision"]).sha256()
        if repository.folder is not None:  # model files leave `pretrained` out, and with it the folder's path
            start = settings.get("pretrained") or str(repository.folder.resolve())
            pins |= {"name": None, "pretrained": start, "embed": True}
        return pins

    @classmethod
    def default_preprocessing(cls, settings: Settings) -> dict[str, Any]:
        """The whole frame, squashed to a square."""
        side = settings.get("crop_size") or _description(settings).side
        return {"resize": (side, side), "crop": side}

    @classmethod
    def download_bytes(cls, settings: Settings) -> int:
        repository = _repository(settings)
        return repository.download_bytes() if repository else 0

    @property
    def starts_trained(self) -> bool:
        return True

    def identity(self) -> Any:
        is_tuned = self.weights.trained and self.weights.is_trained_filled
        return {
            "weights": self.weights.public.sha256,
            "trained": state_digest(self.weights.trained) if is_tuned else None,
            "config": hashlib.sha256(json.dumps(self.family.config, sort_keys=True).encode()).hexdigest(),
            "frames": self.family.frames,
            "crop_size": self.family.side,
            "pixels": [self.pixel_mean.tolist(), self.pixel_std.tolist()],
            "brighten": self.brighten and brightening.IDENTITY,
            "precision": str(frozen_dtype(self.precision, self.pixel_mean.device)).removeprefix("torch."),
        }

    def init_weights(self) -> None:
        if self.pretrained is None:
            self.weights.start()
        super().init_weights()

    def normalize(self, frames: Tensor) -> Tensor:
        return super().normalize(brightening.brightened(frames) if self.brighten else frames)

    def network(self) -> nn.Module:
        device = self.pixel_mean.device
        return self.weights.network(frozen_dtype(self.precision, device), device)

    def forward(self, clips: Tensor) -> dict[str, Tensor]:
        frames, side = self.family.frames, self.family.side
        require(
            clips.shape[2:] == (frames, side, side),
            f"This backbone was built for {frames} frames of {side} px, and got clips of {tuple(clips.shape[2:])}.",
        )
        device = self.pixel_mean.device
        dtype = frozen_dtype(self.precision, device)
        network = with_layers(self.network(), self.exchanged_layers)
        clips = clips.transpose(1, 2).to(dtype if self.weights.has_frozen_layers else torch.float32)
        is_mixed = dtype == torch.bfloat16 and len(self.weights.trained) > 0
        with torch.autocast(device.type, torch.bfloat16, enabled=is_mixed):
            outputs = self.family.run(network, clips)
        return {name: values.float() for name, values in outputs.items()}


def _is_model_folder(path: str | None) -> bool:
    return path is not None and Path(path, "config.json").expanduser().is_file()


def _repository(settings: Settings) -> Repository | None:
    """None for a saved model whose weights came from a folder."""
    if _is_model_folder(settings.get("pretrained")):
        return Repository(str(Path(settings["pretrained"]).expanduser().resolve()))
    return Repository(str(settings["name"]), settings.get("revision")) if settings.get("name") else None


def _must_embed(settings: Settings) -> bool:
    """Weights with no public name cannot be fetched elsewhere."""
    if not settings.get("name"):
        return True
    # A saved model that names public weights may be pointed at a copy of them. Its file holds none to embed.
    names_public_weights = settings.get("description") is not None and settings.get("revision") is not None
    return Repository(str(settings["name"])).folder is not None and not names_public_weights


def _description(settings: Settings) -> Description:
    if settings.get("description") is not None:
        return Description.from_settings(settings["description"])
    repository = _repository(settings)
    require(repository, "Pretrained needs a name: a model on Hugging Face, such as facebook/dinov2-small, or a folder.")
    assert repository is not None
    return Description.read(repository)
