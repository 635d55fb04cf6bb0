"""Arrays derived from videos, kept on disk under a budget. An entry is whole or absent, and never stale."""

import hashlib
import json
import os
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from vidtoolbox.regions import file_of
from vidtoolbox.runtime.files import cache_root, replacing
from vidtoolbox.runtime.leases import Lease, leased_bytes
from vidtoolbox.video.discovery import frame_images

_ABANDONED_SECONDS = 24 * 3600


def cache_budget_bytes() -> int:
    return int(float(os.environ.get("VIDTOOLBOX_CACHE_GB") or 10) * 1e9)


def fingerprint(path: Path, settings: object) -> str:
    """A key that changes whenever the video, or the settings that turn it into an array, do."""
    whole = file_of(path)
    statuses = [file.stat() for file in (frame_images(whole) if whole.is_dir() else [whole])]
    versions = [(status.st_size, status.st_mtime_ns, status.st_ctime_ns) for status in statuses]
    return hashlib.sha256(json.dumps([str(path.resolve()), versions, settings], sort_keys=True).encode()).hexdigest()


class ArrayCache:
    """One folder of `.npy` files. Several processes may share it."""

    def __init__(self, name: str) -> None:
        self.folder = cache_root() / name

    def load(self, key: str) -> np.ndarray | None:
        """The entry, mapped into memory, or None."""
        try:
            return np.load(self._path(key), mmap_mode="r")
        except (OSError, ValueError, EOFError):
            return None

    def store(self, key: str, rows: Iterable[np.ndarray], shape: tuple[int, ...], dtype: type) -> np.ndarray | None:
        """Write an entry piece by piece and return it, or None where the disk is full or read-only."""
        with suppress(OSError), self.writing(key, shape, dtype) as write:
            for row in rows:
                write(row)
        return self.load(key)

    @contextmanager
    def writing(self, key: str, shape: tuple[int, ...], dtype: type) -> Iterator[Callable[[np.ndarray], object]]:
        """A function that adds a row to an entry, which appears if the block ends well."""
        header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
        with replacing(self._path(key)) as scratch, scratch.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, header)
            yield lambda row: file.write(np.ascontiguousarray(row, dtype=dtype).data)

    def make_room(self, planned_bytes: dict[str, int], hold: bool = False) -> None:
        """Drop the least recently planned entries until these, by key, fit in the budget too.

        With `hold`, other runs leave the planned entries alone for as long as this object lives.
        """
        with suppress(OSError):  # a cache that cannot be written has no room to make
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder.with_suffix(".lock")):
                leases = self.folder.with_suffix(".leases")
                if hold:
                    weakref.finalize(self, Lease(leases, planned_bytes).end)
                self._evict(leased_bytes(leases) | planned_bytes)

    def _evict(self, planned_bytes: dict[str, int]) -> None:
        others = []
        for path in self.folder.glob("*"):
            with suppress(OSError):  # another run may be tidying too
                status = path.stat()
                if path.stem in planned_bytes:
                    os.utime(path)
                elif path.suffix == ".npy":
                    others.append((status.st_mtime, status.st_size, path))
                elif path.suffix == ".partial" and time.time() - status.st_mtime > _ABANDONED_SECONDS:
                    path.unlink()
        spare = cache_budget_bytes() - sum(planned_bytes.values())
        for _, size, path in sorted(others, reverse=True):
            spare -= size
            if spare < 0:
                with suppress(OSError):
                    path.unlink()

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.npy"
