"""Many files through a model, with decoding running ahead. Validation, `test` and `predict` all come this way."""

import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from vidtoolbox.errors import VideoError, without_secrets
from vidtoolbox.inference.analysis import Analysis
from vidtoolbox.inference.live_analysis import as_if_watched, decides_as_it_goes
from vidtoolbox.inference.score_store import ScoreStore
from vidtoolbox.model_core import ModelCore
from vidtoolbox.runtime.cores import usable_cores
from vidtoolbox.runtime.progress import Progress, track
from vidtoolbox.runtime.threads import Prefetch, map_ahead, share_torch_threads
from vidtoolbox.structures import Segments, VideoResult
from vidtoolbox.video import Cropped, VideoReader, open_video

_VIDEOS_FOR_EACH = 8  # worker: with fewer, the last videos would leave cores idle


def analyse_videos(
    model: ModelCore, paths: Sequence[str | Path], store: ScoreStore | None = None
) -> Iterator[VideoResult | VideoError]:
    """A result for each path, in order, or the reason why that video has none. Decoding runs ahead in threads.

    `model` comes from `for_inference`.
    """
    if decides_as_it_goes(model):
        yield from (_watched(model, path) for path in track(paths, len(paths), "Videos"))
    elif (count := _videos_at_once(model, len(paths))) > 1:
        yield from track(_side_by_side(model, paths, store, count), len(paths), "Videos")
    else:
        yield from _one_by_one(model, paths, store)


def _videos_at_once(model: ModelCore, videos: int) -> int:
    """A core does more with a video of its own than with a share of each layer, once there are videos for all."""
    is_on_cpu = model.device is not None and model.device.type == "cpu"
    count = min(usable_cores(), model.front_end.videos_at_once) if is_on_cpu else 1
    return count if videos >= _VIDEOS_FOR_EACH * count else 1


def _side_by_side(
    model: ModelCore, paths: Sequence[str | Path], store: ScoreStore | None, count: int
) -> Iterator[VideoResult | VideoError]:
    stopped = threading.Event()

    def unless_stopped(item: Any) -> Any:
        if stopped.is_set():  # as by Ctrl-C, which should not wait for the end of a long video
            raise CancelledError
        return item

    def analyse(path: str | Path) -> VideoResult | VideoError:
        with closing(_decode(model, path, store)) as decoded:
            return _outcome(model, path, map(unless_stopped, decoded), store)

    with ThreadPoolExecutor(count, initializer=share_torch_threads, initargs=(count,)) as pool:
        try:
            yield from map_ahead(analyse, paths, count, pool)
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)


def _one_by_one(
    model: ModelCore, paths: Sequence[str | Path], store: ScoreStore | None
) -> Iterator[VideoResult | VideoError]:
    started = ((path, Prefetch(_decode(model, path, store))) for path in paths)
    ahead = deque(islice(started, min(max(usable_cores() // 2, 1), 8)))
    progress = Progress("Videos", len(paths))
    try:
        for done in range(1, len(paths) + 1):
            path, decoded = ahead[0]
            ahead.extend(islice(started, 1))
            outcome = _outcome(model, path, decoded, store)
            ahead.popleft()[1].close()
            yield outcome
            progress.update(done)
    finally:
        progress.close()
        for _, decoded in ahead:
            decoded.close()


def analyse_opened(model: ModelCore, video: VideoReader) -> VideoResult:
    """For a reader that the caller has opened."""
    _require_trained_size(model, video)
    if decides_as_it_goes(model):
        return as_if_watched(model, video)
    analysis = Analysis(model)
    for batch in model.front_end.batches(video):
        analysis.push(batch)
    return analysis.result(video.info)


def _watched(model: ModelCore, path: str | Path) -> VideoResult | VideoError:
    try:
        with open_video(path, model.reader) as video:
            return analyse_opened(model, video)
    except VideoError as error:
        return error


def _decode(model: ModelCore, path: str | Path, store: ScoreStore | None) -> Generator[Any, None, None]:
    """Either the kept scores, or the video's info followed by the model's inputs with how far they have got."""
    if store and (kept := store.load(path)):
        yield kept
        return
    with open_video(path, model.reader) as video:
        _require_trained_size(model, video)
        yield video.info
        for batch in model.front_end.batches(video):
            yield batch, video.position


def _require_trained_size(model: ModelCore, video: VideoReader) -> None:
    """The model's own regions are pixels of frames of one size."""
    if model.frame_size and isinstance(video, Cropped) and video.region in model.regions:
        size = video.whole.info.width, video.whole.info.height
        if size != tuple(model.frame_size):
            raise VideoError(
                "{}: the model's region {} is for frames of {}x{}, and these are {}x{}. Give another --region, or "
                "--region whole.".format(video.whole.path, video.region, *model.frame_size, *size)
            )


def _outcome(
    model: ModelCore, path: str | Path, decoded: Iterator[Any], store: ScoreStore | None
) -> VideoResult | VideoError:
    try:
        with model.computing():
            return _analyse(model, path, decoded, store)
    except VideoError as error:
        return error


def _analyse(model: ModelCore, path: str | Path, decoded: Iterator[Any], store: ScoreStore | None) -> VideoResult:
    info = next(decoded)
    if isinstance(info, tuple):
        kept, edges = info
        return model.result(Segments(**{name: model.xp.asarray(values) for name, values in kept.items()}), edges)
    analysis, progress = Analysis(model), Progress(f"Frames of {Path(without_secrets(str(path))).name}", len(info))
    try:
        for batch, position in decoded:
            analysis.push(batch)
            progress.update(position)
    finally:
        progress.close()
    raw = analysis.finish(info)
    if store:
        store.save(path, raw, info.edges)
    return model.result(raw, info.edges)
