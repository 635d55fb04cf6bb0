"""The files of a model on Hugging Face or in a local folder. The network is asked only for what the cache lacks."""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

from vidtoolbox.errors import WeightsError
from vidtoolbox.runtime.files import cache_root, file_digest, write_text

_CONFIG, _WEIGHTS = "config.json", "model.safetensors"
_SHARD_INDEX = "model.safetensors.index.json"
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")
_SHA256 = re.compile(r"[0-9a-f]{64}")


class WeightsUnavailableError(WeightsError):
    """A model's files are not in the cache, and could not be downloaded."""


@dataclass(frozen=True)
class Repository:
    """`name` is a folder, or a name on Hugging Face. Without a `revision`, the cached one is as good as the newest."""

    name: str
    revision: str | None = None

    @property
    def folder(self) -> Path | None:
        """None for a model on Hugging Face."""
        path = Path(self.name).expanduser()
        return path if path.is_dir() or not _HUB_NAME.fullmatch(self.name) else None

    def commit(self) -> str | None:
        """The commit that `revision` stands for. A folder has none."""
        return None if self.folder else self.file(_CONFIG).parent.name

    def config(self) -> dict[str, Any]:
        return _read_json(self.file(_CONFIG))

    def processor_config(self) -> dict[str, Any]:
        """Empty if the model has none."""
        path = self._first_of("preprocessor_config.json", "video_preprocessor_config.json")
        return _read_json(path) if path else {}

    def weight_files(self) -> list[Path]:
        path = self._first_of(_WEIGHTS, _SHARD_INDEX)
        if path is None:
            raise WeightsError(
                f"{self.name} has no {_WEIGHTS}. Other formats are not read, since loading them could run code. "
                "Where you trust it, save it with transformers' save_pretrained, and give that folder as the name."
            )
        return [path] if path.name == _WEIGHTS else [self.file(shard) for shard in _shards(path)]

    def sha256(self) -> str:
        """Of the weights. The hub's cache names files by their hash, so those are not read."""
        return _joined([_hash_in_name(path) or _hash_of_content(path) for path in self.weight_files()])

    def verified_weight_files(self, sha256: str) -> list[Path]:
        paths = self.weight_files()
        actual = _joined([_hash_of_content(path) for path in paths])
        if actual != sha256:
            raise WeightsError(
                f"The weights of {self.name} have the sha256 {actual}, where {sha256} is expected: they are damaged, "
                f"or are other weights. Check the name and the revision, or replace the files in {paths[0].parent}."
            )
        return paths

    def download_bytes(self) -> int:
        """The size of the weights that are not in the cache, or 0 if the hub does not say."""
        if self.folder or self._at_hand(_WEIGHTS):
            return 0
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        def size(filename: str) -> int:
            return get_hf_file_metadata(hf_hub_url(self.name, filename, revision=self.revision), timeout=5).size or 0

        if not self._at_hand(_SHARD_INDEX):
            with suppress(Exception):
                return size(_WEIGHTS)
        with suppress(Exception):
            return sum(size(shard) for shard in _shards(self.file(_SHARD_INDEX)) if not self._at_hand(shard))
        return 0

    def file(self, filename: str) -> Path:
        """One that it must have."""
        path = self._first_of(filename)
        if path is None:
            raise WeightsError(f"{self.name} has no {filename}, so it is not a whole model in transformers' format.")
        return path

    def _first_of(self, *filenames: str) -> Path | None:
        """One of these alternatives, and by preference one that needs no download."""
        if self.folder and not self.folder.is_dir():
            raise WeightsError(f"{self.name} is neither a folder nor a name on Hugging Face, such as owner/model.")
        for find in (self._at_hand,) if self.folder else (self._at_hand, self._download):
            for filename in filenames:
                if path := find(filename):
                    return path
        return None

    def _at_hand(self, filename: str) -> Path | None:
        if self.folder:
            return self.folder / filename if (self.folder / filename).is_file() else None
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(self.name, filename, revision=self.revision)
        return Path(cached) if isinstance(cached, str) else None

    def _download(self, filename: str) -> Path | None:
        """None if the model has no such file."""
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import RemoteEntryNotFoundError

        if try_to_load_from_cache(self.name, filename, revision=self.revision) is not None:
            return None  # the cache also remembers which files do not exist
        try:
            return Path(hf_hub_download(self.name, filename, revision=self.revision))
        except RemoteEntryNotFoundError:
            return None
        except Exception as error:
            if filename != _CONFIG and _is_not_found(error):
                return None
            revision = f" --revision {self.revision}" if self.revision else ""
            raise WeightsUnavailableError(
                f"The weights {self.name} are not on this machine, and could not be fetched ({_why(error)}). "
                f"Where there is a network, run `hf download {self.name}{revision} --local-dir FOLDER`, "
                "copy that folder here, and give its path as the backbone's name."
            ) from error


def _is_not_found(error: BaseException) -> bool:
    """A mirror may say so with a bare 404, which the hub's library takes for a failure to connect."""
    return getattr(getattr(error.__cause__, "response", None), "status_code", None) == HTTPStatus.NOT_FOUND


def _why(error: BaseException) -> str:
    """The hub's own messages run to several lines."""
    from huggingface_hub.errors import LocalEntryNotFoundError, RepositoryNotFoundError

    if isinstance(error, RepositoryNotFoundError) or _is_not_found(error):
        return "Hugging Face has no such model, or wants a login for it"
    if isinstance(error, LocalEntryNotFoundError):
        return "Hugging Face cannot be reached"
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _read_json(path: Path) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(content := json.loads(path.read_bytes()), dict):
            return content
    raise WeightsError(f"{path} is damaged: it holds no JSON object.")


def _shards(index: Path) -> list[str]:
    return sorted(set(_read_json(index).get("weight_map", {}).values()))


def _joined(hashes: Sequence[str]) -> str:
    """One hash for all shards. For a single file it is the file's own, as `sha256sum` and the hub show it."""
    return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest()


def _hash_in_name(path: Path) -> str | None:
    name = path.resolve().name
    return name if _SHA256.fullmatch(name) else None


def _hash_of_content(path: Path) -> str:
    """Remembered on disk for as long as the file stays untouched."""
    status = path.stat()
    version = f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    note = cache_root() / "weights" / f"{hashlib.sha256(version.encode()).hexdigest()[:32]}.sha256"
    with suppress(OSError, ValueError):
        if _SHA256.fullmatch(remembered := note.read_text()):
            return remembered
    digest = file_digest(path)
    with suppress(OSError):  # a read-only cache only costs time
        write_text(note, digest)
    return digest
