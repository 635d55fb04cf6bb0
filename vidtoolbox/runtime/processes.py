"""Joining the processes that `torchrun` started."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any


def _group() -> Any:
    """torch.distributed, once the processes have been joined. A program that has not loaded torch is alone."""
    distributed = sys.modules.get("torch.distributed")
    return distributed if distributed and distributed.is_available() and distributed.is_initialized() else None


def rank() -> int:
    return _group().get_rank() if _group() else 0


def is_first_process() -> bool:
    """Also before and after the process group exists."""
    return int(os.environ.get("RANK", 0)) == 0


def process_count() -> int:
    return _group().get_world_size() if _group() else 1


def from_first_process[Value](work: Callable[[], Value]) -> Value:
    """What `work` gives in the first process, which alone runs it."""
    shared: list[Any] = [work() if rank() == 0 else None]
    if process_count() > 1:
        _group().broadcast_object_list(shared)
    return shared[0]


def from_all_processes[Value](value: Value) -> list[Value]:
    shared = [value] * process_count()
    if len(shared) > 1:
        _group().all_gather_object(shared, value)
    return shared


def wait_for_all() -> None:
    if process_count() > 1:
        _group().barrier()


@contextmanager
def process_group(device: Any) -> Iterator[None]:
    """NCCL on GPUs and gloo on CPUs, if there are several processes. Only the first reports progress.

    `device` is torch's, or None for a model that does without torch.
    """
    if device is None:
        yield
        return
    import torch
    from torch import distributed

    if device.type == "cuda":
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or distributed.is_initialized():
        yield
        return
    # One process may score a long video while the others wait.
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=timedelta(hours=6))
    if rank():
        logging.getLogger("vidtoolbox").setLevel(logging.ERROR)
    yield
    wait_for_all()
    distributed.destroy_process_group()
