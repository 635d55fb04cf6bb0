"""Many files through a model, with decoding running ahead. Validation, `test` and `predict` all come this way."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from vidtoolbox.errors import VideoError
from vidtoolbox.inference.analysis import Analysis
from vidtoolbox.inference.score_store import ScoreStore
from vidtoolbox.models import VideoModel
from vidtoolbox.ops.arrays import choose_namespace, on_device
from vidtoolbox.runtime.cores import usable_cores
from vidtoolbox.runtime.progress import Progress
from vidtoolbox.runtime.threads import Prefetch
from vidtoolbox.structures import Segments, VideoResult
from vidtoolbox.video import Cropped, VideoReader, open_video


def analyse_videos(
    model: VideoModel, paths: Sequence[str | Path], store: ScoreStore | None = None
) -> Iterator[VideoResult | VideoError]:
    """A result for each path, in order, or the reason why that video has none. Decoding runs ahead in threads.

    `model` comes from `for_inference`.
    """
    xp = choose_namespace(model.arrays, model.device)
    started = ((path, Prefetch(_decode(model, path, store))) for path in paths)
    ahead = deque(islice(started, min(max(usable_cores() // 2, 1), 8)))
    progress = Progress("Videos", len(paths))
    try:
        for done in range(1, len(paths) + 1):
            path, decoded = ahead[0]
            ahead.extend(islice(started, 1))
            try:
                with on_device(xp, model.device):
                    outcome: VideoResult | VideoError = _analyse(model, path, decoded, xp, store)
            except VideoError as error:
                outcome = error
            ahead.popleft()[1].close()
            yield outcome
            progress.update(done)
    finally:
        progress.close()
        for _, decoded in ahead:
            decoded.close()


def _decode(model: VideoModel, path: str | Path, store: ScoreStore | None) -> Generator[Any, None, None]:
    """Either the kept scores, or the video's info followed by the model's inputs with how far they have got."""
    if store and (kept := store.load(path)):
        yield kept
        return
    with open_video(path, model.reader) as video:
        _require_trained_size(model, video)
        yield video.info
        for batch in model.front_end.batches(video):
            yield batch, video.position


def _require_trained_size(model: VideoModel, video: VideoReader) -> None:
    """The model's own regions are pixels of frames of one size."""
    if model.frame_size and isinstance(video, Cropped) and video.region in model.regions:
        size = video.whole.info.width, video.whole.info.height
        if size != tuple(model.frame_size):
            raise VideoError(
                "{}: the model's region {} is for frames of {}x{}, and these are {}x{}. Give another --region, or "
                "--region whole.".format(video.whole.path, video.region, *model.frame_size, *size)
            )


def _analyse(model: VideoModel, path: str | Path, decoded: Prefetch, xp: Any, store: ScoreStore | None) -> VideoResult:
    info = next(decoded)
    if isinstance(info, tuple):
        kept, edges = info
        return model.result(Segments(**{name: xp.asarray(values) for name, values in kept.items()}), edges)
    analysis, progress = Analysis(model), Progress(f"Frames of {Path(path).name}", len(info))
    try:
        for batch, position in decoded:
            analysis.push(batch)
            progress.update(position)
    finally:
        progress.close()
    raw = analysis.finish(info, xp)
    if store:
        store.save(path, raw, info.edges)
    return model.result(raw, info.edges)
