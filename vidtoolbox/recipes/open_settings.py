"""Finding the settings that a config leaves to the data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from vidtoolbox.config import AUTO, sections_in, setting_at
from vidtoolbox.data.step_datasets import StepDataset
from vidtoolbox.engine.loops import Schedule
from vidtoolbox.errors import require, require_choice
from vidtoolbox.registry import MODELS, construct, parameters

OpenSettings = dict[str, str]
"""For each dotted key, the name of the quantity that it stands for, such as "step_rate"."""


@dataclass(frozen=True)
class Recipe:
    """A config's `recipe`."""

    folds: int = 3  # of the cross-validation; 1 trains only one of three, and 0 none
    passes: float = 60  # over the training data, within these limits on the iterations:
    min_iters: int = 500
    max_iters: int = 6000
    effort: str = "full"  # "quick" leaves out the linear probes, with their large downloads
    quick_share: float = 1  # of the `passes`, that "quick" makes
    one_fold_from: int | None = None  # labels, from which "quick" trains one fold, since that has enough to score
    least_labels: Mapping[str, int] = field(default_factory=dict)  # that a stream needs. "quick" leaves these out
    clip_seconds: Mapping[str, float] = field(default_factory=dict)  # what each probe's clip costs one core in float32

    def __post_init__(self) -> None:
        require(isinstance(self.folds, int) and self.folds >= 0, f"recipe.folds is a whole number, not {self.folds!r}.")
        require_choice("recipe.effort", self.effort, ("full", "quick"))

    def iterations(self, samples: float, batch_size: int) -> int:
        passes = self.passes * (self.quick_share if self.effort == "quick" else 1)
        return int(min(max(passes * samples / batch_size, self.min_iters), self.max_iters))

    def fold_count(self, labels: int) -> int:
        has_plenty = self.one_fold_from is not None and labels >= self.one_fold_from
        return min(self.folds, 1) if self.effort == "quick" and has_plenty else self.folds

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> "Recipe":
        return construct(cls, config.get("recipe") or {}, "recipe")


def open_settings(config: Mapping[str, Any]) -> OpenSettings:
    """Those that are written "auto", where their part lists them in its `auto_settings`."""
    owners = {key: MODELS.get(str(s["type"])) for key, s in sections_in(config.get("model"), "model") if "type" in s}
    found: OpenSettings = {}
    for key, owner in {**owners, "train_cfg": Schedule, "train_dataloader.dataset": StepDataset}.items():
        section = dict(sections_in(config)).get(key, {})
        declared = getattr(owner, "auto_settings", {})
        for name in (name for name, value in section.items() if value == AUTO and owner is not None):
            takes_the_word = getattr(parameters(owner).get(name), "default", None) == AUTO
            require(name in declared or takes_the_word, f'{key}.{name} cannot be "auto". Give its value.')
            found |= {f"{key}.{name}": declared[name]} if name in declared else {}
        # MMEngine would refuse a user's dict in the place of the word, so weights are open by being left out.
        if "stream_weights" in declared and "recipe" in config and not setting_at(section, "stream_weights"):
            found[f"{key}.stream_weights"] = "stream_weights"
    return found


def keys_of(quantity: str, settings: OpenSettings) -> list[str]:
    return [key for key, name in settings.items() if name == quantity]


def beside(key: str, name: str) -> str:
    """The key of another setting of the same part."""
    return f"{key.rpartition('.')[0]}.{name}"
