"""CUDA graphs. Launching a thousand small kernels takes Python longer than the GPU takes to run them."""

import gc
import threading
import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

_PLAIN_CALLS = 2  # alike, before the next is recorded: they warm the libraries up, and a short job never pays

_replayers: "weakref.WeakSet[Replayer]" = weakref.WeakSet()


def forget_all() -> None:
    """Free the memory that recordings hold. They are made again when needed."""
    for replayer in _replayers:
        replayer.forget()


def in_float32(outputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: values.float() for name, values in outputs.items()}


class Replayer:
    """Gives a module's outputs in float32. The module must launch the same kernels whatever its input's values."""

    def __init__(self, module: nn.Module) -> None:
        self._module = module
        self._parts, self._weights = list(module.modules()), dict(module.named_parameters())
        self.forget()
        _replayers.add(self)

    def forget(self) -> None:
        self.recording: Recording | None = None
        self._last_kind: Hashable = None
        self._streak = 0

    def __call__(self, x: Tensor) -> dict[str, Tensor]:
        # A recording has one set of buffers, so only one thread may use it.
        is_usable = threading.current_thread() is threading.main_thread() and not x.requires_grad
        recording = self._recording_for(x) if is_usable else None
        if recording is None or recording.awaits_backward:
            return in_float32(self._module(x))
        return dict(zip(recording.outputs, _Replay.apply(recording, x, *recording.learned)))

    def _recording_for(self, x: Tensor) -> "Recording | None":
        learns = torch.is_grad_enabled()
        learned = {name: weight for name, weight in self._weights.items() if weight.requires_grad} if learns else {}
        modes = tuple(part.training for part in self._parts)
        kind = x.shape, x.stride(), x.dtype, torch.is_inference_mode_enabled(), modes, tuple(learned)
        self._last_kind, self._streak = kind, self._streak + 1 if kind == self._last_kind else 1
        if self.recording is not None and self.recording.kind == kind:
            return self.recording
        if learned or self._streak > _PLAIN_CALLS:
            self.recording = None  # there may be no room for a training step beside it
        if self._streak <= _PLAIN_CALLS:
            return None
        self.recording = Recording(kind, self._module, x, learned)
        return self.recording


class Recording:
    """The kernels of one forward pass and, if anything is `learned`, of its backward pass, with their buffers."""

    def __init__(self, kind: Hashable, module: nn.Module, x: Tensor, learned: Mapping[str, Tensor]) -> None:
        self.kind, self.learned, self.input = kind, list(learned.values()), torch.empty_like(x)
        self.forward, self.backward = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        self.pending: Callable[[], object] | None = None
        # Stand-ins that share the weights' memory: the weights' own autograd nodes are tied to another stream.
        stand_ins = {name: weight.detach().requires_grad_() for name, weight in learned.items()}
        with _capturing(self.forward, x.device):
            outputs = torch.func.functional_call(module, stand_ins, (self.input,))
        self.outputs = {name: values.detach() for name, values in outputs.items()}
        self.seeds = [torch.zeros_like(values) if values.requires_grad else None for values in outputs.values()]
        if learned:
            ends, seeds = zip(*(pair for pair in zip(outputs.values(), self.seeds) if pair[1] is not None))
            with _capturing(self.backward, x.device, self.forward.pool()):
                self.gradients = torch.autograd.grad(ends, list(stand_ins.values()), seeds, materialize_grads=True)

    @property
    def awaits_backward(self) -> bool:
        """Then another replay would overwrite what that pass needs."""
        return self.pending is not None and self.pending() is not None


@contextmanager
def _capturing(graph: torch.cuda.CUDAGraph, device: torch.device, pool: Any = None) -> Iterator[None]:
    """Other threads may go on pinning memory meanwhile, but collecting an old graph would spoil this one."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        with torch.cuda.device(device), torch.cuda.graph(graph, pool, _side_stream(device), "thread_local"):
            yield
    finally:
        if was_collecting:
            gc.enable()


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)


class _Replay(torch.autograd.Function):
    """Everything that it returns is a copy, since the next replay overwrites the buffers."""

    @staticmethod
    def forward(context: Any, recording: Recording, x: Tensor, *learned: Tensor) -> tuple[Tensor, ...]:
        recording.input.copy_(x)
        recording.forward.replay()
        context.recording, recording.pending = recording, weakref.ref(context) if learned else None
        context.set_materialize_grads(False)
        return tuple(values.to(torch.float32, copy=True) for values in recording.outputs.values())

    @staticmethod
    def backward(context: Any, *given: Tensor | None) -> tuple[Tensor | None, ...]:
        recording, context.recording = context.recording, None
        if recording is None:
            raise RuntimeError("On a GPU, each pass through a built-in backbone allows one backward pass.")
        for seed, gradient in zip(recording.seeds, given):
            if seed is not None:
                seed.zero_() if gradient is None else seed.copy_(gradient)
        recording.backward.replay()
        recording.pending = None
        return None, None, *torch._foreach_mul(recording.gradients, 1)
