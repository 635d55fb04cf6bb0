"""Mistakes that a user can mend. Commands print these without a traceback."""

import difflib
import re
from collections.abc import Collection, Iterable, Sequence


class VidtoolboxError(Exception):
    """Base of every error whose message names the cause and the mend."""

    def __init__(self, message: str = "") -> None:
        super().__init__(without_secrets(message))


class ConfigError(VidtoolboxError):
    """A setting is unknown or out of range, or parts do not fit together."""


class DataError(VidtoolboxError):
    """Annotations or predictions are missing, malformed or ambiguous."""


class VideoError(DataError):
    """A video cannot be read correctly."""


class WeightsError(VidtoolboxError):
    """A model file or checkpoint is unreadable or does not fit the model."""


class PluginError(VidtoolboxError):
    """A plugin is missing, broken or clashes with another."""


class TrainingError(VidtoolboxError):
    """A run cannot start or go on."""


class PartFailure(RuntimeError):
    """A part or a library failed, and nothing shows that the user's settings are the cause."""


def without_secrets(text: str) -> str:
    """With the passwords and tokens of any addresses in it hidden."""
    text = re.sub(r"(://[^/\s:@]*:)\S*@", r"\1***@", text)
    text = re.sub(r"\b([A-Za-z][\w.%+-]{0,64}:)[^\s/\\]+@(?=[\w.-]+[:/])", r"\1***@", text)  # with a mistyped scheme
    if ":/" not in text:
        return text
    return re.sub(r"(?i)([?&;_](?:pass\w*|pwd|\w*token|\w*key|auth\w*|secret|sig\w*)=)[^&\s]*[^&\s:]", r"\1***", text)


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence with the known names nearest to a wrong one."""
    by_lower = {option.lower(): option for option in sorted(known)}
    nearest = difflib.get_close_matches(name.lower(), by_lower, n=3)
    if nearest:
        return f"Did you mean {' or '.join(repr(by_lower[option]) for option in nearest)}?"
    return f"Choose from: {some(by_lower.values(), 20)}." if by_lower else "None is accepted."


def some(names: Collection[object], limit: int = 5) -> str:
    """The first few of many names, for a message."""
    shown = ", ".join(str(name) for name in list(names)[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit} more"


def counted(count: int, noun: str) -> str:
    """As in "1 video" and "2 videos"."""
    return f"{count} {noun}{'s' * (count != 1)}"


def one_per_line(faults: Sequence[object], limit: int = 50) -> str:
    """Many faults below a message's first line."""
    more = [f"and {len(faults) - limit} more"] if len(faults) > limit else []
    return "".join(f"\n  {line}" for line in (*faults[:limit], *more))


def require(condition: object, message: str) -> None:
    """Refuse a setting."""
    if not condition:
        raise ConfigError(message)


def require_choice(setting: str, value: object, choices: Collection[object]) -> None:
    require(value in choices, f"{setting} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def require_count(**settings: object) -> None:
    for name, value in settings.items():
        require(isinstance(value, int) and value >= 1, f"{name} must be a whole number from 1 up, not {value!r}.")


def require_share(**settings: object) -> None:
    for name, value in settings.items():
        require(isinstance(value, int | float) and 0 <= value <= 1, f"{name} must be from 0 to 1, not {value!r}.")
