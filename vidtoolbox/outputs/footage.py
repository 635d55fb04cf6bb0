"""Predictions as video: each segment as a clip, or the whole with its labels drawn on. Neither has sound."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from vidtoolbox.outputs.base import Labelled, safe_names
from vidtoolbox.outputs.ownership import OutputGuard
from vidtoolbox.runtime.progress import track
from vidtoolbox.structures import Prediction
from vidtoolbox.video import VideoReader, open_video
from vidtoolbox.video.writing import write_video

_AROUND = 1.0  # seconds on either side of an instant


def file_stems(names: Sequence[str]) -> dict[str, str]:
    """How each video's files begin. Give every input, so that an unreadable one does not change the others' stems."""
    return dict(zip(names, safe_names(names)))


def drawn_path(folder: Path, stem: str) -> Path:
    return folder / f"{stem}_labelled.mp4"


def cut_clips(videos: Sequence[Labelled], stems: Mapping[str, str], folder: Path, guard: OutputGuard) -> list[Path]:
    """`<video>_<start>-<end>_<label>.mp4` for each prediction, exact to the frame."""
    clips = [_clips_of(video, stems[video.name], folder) for video in videos]
    sources = {path: video.source for video, own in zip(videos, clips) for path in own}
    guard.check(sources, made_from=sources)
    for video, own in zip(videos, clips):
        with open_video(video.source) as opened:
            info = opened.info
            for path, action in track(own.items(), len(own), "Cutting clips"):
                first, last = info.frames_at(np.array(video.span_of(action, _AROUND, _AROUND)) - (0, 1e-4))
                frames = np.arange(first, max(last, first) + 1)
                with guard.writing(path, made_from=video.source):
                    write_video(path, opened.decode(frames, info.size_after(None)), info.edges[first : frames[-1] + 2])
    return list(sources)


def _clips_of(video: Labelled, stem: str, folder: Path) -> dict[Path, Prediction]:
    found = video.in_time_order()
    names = safe_names([f"{round(f.start * 1000):07}-{round(f.end * 1000):07}ms_{f.label[:16]}" for f in found])
    return {folder / f"{stem}_{name}.mp4": action for name, action in zip(names, found)}


def draw_labels(videos: Sequence[Labelled], stems: Mapping[str, str], folder: Path, guard: OutputGuard) -> list[Path]:
    """`<video>_labelled.mp4` for each video."""
    paths = [drawn_path(folder, stems[video.name]) for video in videos]
    for path, video in zip(paths, videos):
        with open_video(video.source) as opened, guard.writing(path, made_from=video.source):
            write_video(path, track(_captioned(opened, video), len(opened), "Drawing labels"), opened.info.edges)
    return paths


def caption_lines(showing: Sequence[Prediction], room: int) -> list[str]:
    """A line for each label among predictions that come best first. The last line counts those that do not fit."""
    best: dict[str, float] = {}
    for found in showing:
        best.setdefault(found.label, found.score)
    lines = [f"{' '.join(label.split())} {score:.2f}" for label, score in best.items()]
    if len(lines) <= room:
        return lines
    return [*lines[: room - 1], f"and {len(lines) - room + 1} more"]


def _captioned(opened: VideoReader, video: Labelled) -> Iterator[np.ndarray]:
    from PIL import Image, ImageDraw, ImageFont

    info, spans = opened.info, np.reshape([video.span_of(f, after=_AROUND / 2) for f in video.predictions], (-1, 2))
    size = max(info.height // 20, 9)
    margin, line_height = size // 2, size * 3 // 2
    room = max((info.height - margin) // line_height, 2)
    font = ImageFont.load_default(size)
    for time, frame in zip(opened.timestamps, opened.decode(np.arange(len(info)), info.size_after(None))):
        showing = np.flatnonzero((spans[:, 0] <= time + 1e-6) & (time + 1e-6 < spans[:, 1]))
        if not len(showing):
            yield frame
            continue
        picture = Image.fromarray(np.ascontiguousarray(frame))
        canvas = ImageDraw.Draw(picture)
        for line, text in enumerate(caption_lines([video.predictions[number] for number in showing], room)):
            corner = margin, margin + line * line_height
            left, top, right, bottom = canvas.textbbox(corner, text, font)
            canvas.rectangle((left - size // 4, top - size // 5, right + size // 4, bottom + size // 5), "black")
            canvas.text(corner, text, "white", font)
        yield np.asarray(picture)
