"""Working ahead of a consumer, in threads, with bounded memory."""

import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache
from typing import Any

_END = object()


@cache
def _lasting_pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """OpenCV keeps some memory for each thread that ever called it, so a stream must not keep starting new ones."""
    return ThreadPoolExecutor(threads)


def map_ahead(
    work: Callable[[Any], Any], items: Iterable[Any], threads: int, pool: ThreadPoolExecutor | None = None
) -> Iterator[Any]:
    """`map` in a pool, taking items only as needed. The default pool is shared, so its `work` must not call this."""
    pool, started = pool or _lasting_pool(threads, os.getpid()), deque[Future]()
    for item in items:
        started.append(pool.submit(work, item))
        if len(started) > 8 * threads:
            yield started.popleft().result()
    while started:
        yield started.popleft().result()


def share_torch_threads(workers: int) -> None:
    """Leave the calling thread its part of torch's threads. `torch.set_num_threads` would affect later threads too."""
    import torch
    from threadpoolctl import threadpool_limits

    threadpool_limits(max(torch.get_num_threads() // workers, 1), "openmp")


class Prefetch(Iterator[Any]):
    """Holds at most `depth` items. An error in the generator is raised where its item would have been taken."""

    def __init__(self, items: Generator[Any, None, None], depth: int = 2) -> None:
        self._queue: queue.Queue[Any] = queue.Queue(depth)
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._fill, args=(items,), daemon=True)
        self._thread.start()

    def __next__(self) -> Any:
        item = _END if self._closed.is_set() else self._queue.get()
        if item is _END or isinstance(item, Exception):
            self._closed.set()
            raise item if isinstance(item, Exception) else StopIteration()
        return item

    def close(self) -> None:
        self._closed.set()
        while self._thread.is_alive():
            with suppress(queue.Empty):
                self._queue.get_nowait()
            self._thread.join(0.005)

    def _fill(self, items: Generator[Any, None, None]) -> None:
        last: Any = _END
        try:
            with closing(items):
                for item in items:
                    self._queue.put(item)
                    if self._closed.is_set():
                        return
        except Exception as error:
            last = error
        self._queue.put(last)
