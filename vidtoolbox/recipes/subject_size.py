"""Whether the subjects of the training videos are small enough to gain from cropping."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from vidtoolbox.errors import VideoError
from vidtoolbox.features.clips import MOST_ZOOM
from vidtoolbox.features.subject import LOOKING_SIDE, subject_box
from vidtoolbox.registry import Settings
from vidtoolbox.structures import VideoRecord
from vidtoolbox.video import open_video

_SAMPLES, _FRAMES, _MOST_SECONDS = 30, 8, 2.0
_LEAST_SIDE = 96  # pixels of the video that a crop keeps: enlarging further would show nothing new


def subject_zoom(records: Sequence[VideoRecord], reader: str | Settings) -> int:
    """The whole number by which a typical action can be enlarged, and still fit the frame."""
    spans: list[tuple[VideoRecord, tuple[float, float] | None]]
    spans = [(record, (action.start, action.end)) for record in records for action in record.actions]
    spans += [(record, None) for record in records if record.is_labelled_whole]
    shares = []
    for number in np.random.default_rng(0).permutation(len(spans))[:_SAMPLES]:
        record, span = spans[number]
        with suppress(VideoError), open_video(record.path, reader) as video:  # training names a damaged video
            start, end = span or (0, video.info.duration)
            times = (start + end) / 2 + np.linspace(-0.5, 0.5, _FRAMES) * min(
                end - start or _MOST_SECONDS, _MOST_SECONDS
            )
            share = subject_box(video.read(video.info.frames_at(times), (LOOKING_SIDE, LOOKING_SIDE)))[2]
            shares.append(max(share, _LEAST_SIDE / max(video.info.height, video.info.width)))
    return int(np.clip(1 / np.median(shares), 1, MOST_ZOOM)) if shares else 1
