"""Batches that depend only on the seed and the step: the same with any workers, and resumable without replay."""

import math
import pickle
import signal
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from vidtoolbox import plugins
from vidtoolbox.data import ClipDataset, Sampler, TrainingSet, WindowDataset
from vidtoolbox.engine.batches import collate
from vidtoolbox.errors import VideoError, require, require_count
from vidtoolbox.registry import Settings
from vidtoolbox.runtime.allocator import reuse_freed_memory
from vidtoolbox.runtime.cores import usable_cores
from vidtoolbox.video.content import file_version

# Python's own default would run the user's script again in each worker, which fails without a __main__ guard.
_USUAL_START = "fork" if sys.platform == "linux" else None

Versions = Mapping[Path, tuple[int, int] | None]
"""Each video's `file_version` when it was checked."""

Draw = tuple[int, tuple[int, ...]]
"""A sample's index, and the seed of its augmentation."""


@dataclass(frozen=True)
class LoaderSettings:
    """A config's `train_dataloader`."""

    batch_size: int = 8  # in each process
    num_workers: int | None = None  # by default the cores that the network does not need
    start_method: str | None = None  # "fork", "spawn" or "forkserver"
    dataset: Settings = field(default_factory=dict)
    sampler: Settings = field(default_factory=lambda: {"type": "ShuffleSampler"})

    def __post_init__(self) -> None:
        require_count(batch_size=self.batch_size)
        require(self.num_workers is None or self.num_workers >= 0, "num_workers must not be negative.")


class BatchPlan:
    """This process's batches of one epoch. The last is filled up from the first, so that all processes keep step."""

    def __init__(self, sampler: Sampler, batch_size: int, seed: int, rank: int = 0, processes: int = 1) -> None:
        self.sampler, self.batch_size, self.seed, self.rank, self.processes = sampler, batch_size, seed, rank, processes
        self._length = math.ceil(len(sampler.draw(np.random.default_rng(0))) / (batch_size * processes))
        self._step = 0

    def __len__(self) -> int:
        return self._length

    def go_to(self, step: int) -> None:
        """Make the next iteration start at this step of the whole run."""
        self._step = step

    def __iter__(self) -> Iterator[list[Draw]]:
        epoch, first = divmod(self._step, len(self))
        drawn = self.sampler.draw(np.random.default_rng([self.seed, epoch]))
        for batch in range(first, len(self)):
            begin = (batch * self.processes + self.rank) * self.batch_size
            places = range(begin, begin + self.batch_size)
            yield [(int(drawn[place % len(drawn)]), (self.seed, epoch, place, 1)) for place in places]


class SeededSamples(Dataset):
    """Gives each draw's sample, or for a damaged or replaced video its name and error."""

    def __init__(self, samples: TrainingSet, versions: Versions) -> None:
        self.samples, self.versions = samples, versions

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, draw: Draw) -> Any:
        index, seed = draw
        record = self.samples.records[self.samples.videos[index]]
        if record.path in self.versions and file_version(record.path) != self.versions[record.path]:
            return {record.name: f"{record.path} has changed since training began, so its labels may no longer fit."}
        try:
            return self.samples.sample(index, np.random.default_rng(seed))
        except VideoError as error:
            return {record.name: str(error)}

    def __reduce__(self) -> tuple[Any, ...]:
        # A spawned worker must import the user's plugin files before it can unpickle their classes.
        return _unpickle, (list(plugins.loaded_files.values()), pickle.dumps(self.samples), self.versions)


def _unpickle(plugin_files: list[Path], samples: bytes, versions: Versions) -> SeededSamples:
    plugins.load_files(plugin_files)
    return SeededSamples(pickle.loads(samples), versions)  # our own parent's, never a file's


def start_worker(_number: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the main process saves, and then ends the workers
    cv2.setNumThreads(0)  # the workers are the parallelism
    reuse_freed_memory()


def worker_count(settings: LoaderSettings, device: torch.device) -> int:
    if settings.num_workers is not None:
        return settings.num_workers
    return usable_cores() // 8 if device.type == "cpu" else min(max(usable_cores() - 1, 1), 16)


def build_loader(
    samples: TrainingSet, plan: BatchPlan, settings: LoaderSettings, device: torch.device, versions: Versions
) -> DataLoader:
    workers = worker_count(settings, device)
    if type(samples) is ClipDataset or type(samples) is WindowDataset:  # a subclass may go on to use the frames
        samples.leaves_warps_undrawn = device.type == "cuda"
    return DataLoader(
        SeededSamples(samples, versions),
        batch_sampler=plan,
        collate_fn=collate,
        num_workers=workers,
        persistent_workers=workers > 0,
        multiprocessing_context=(settings.start_method or _USUAL_START) if workers else None,
        worker_init_fn=start_worker,
        pin_memory=device.type == "cuda",
        generator=torch.Generator(),  # or each epoch would draw from the network's random numbers
    )
