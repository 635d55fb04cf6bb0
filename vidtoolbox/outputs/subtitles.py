"""Predictions as subtitles."""

import html
from collections.abc import Sequence
from pathlib import Path

from vidtoolbox.outputs.base import Labelled, Writer
from vidtoolbox.registry import WRITERS
from vidtoolbox.structures import Prediction

_INSTANT_SECONDS = 1.0  # for which an instant is shown


def _cue(video: Labelled, found: Prediction, decimal_mark: str, text: str) -> str:
    def clock(seconds: float) -> str:
        minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}{decimal_mark}{milliseconds % 1000:03}"

    start, end = video.span_of(found, after=_INSTANT_SECONDS)
    return f"{clock(start)} --> {clock(end)}\n{' '.join(text.split())} ({found.score:.2f})\n\n"


@WRITERS.register_module(".vtt")
class WebVTTWriter(Writer):
    """WebVTT subtitles."""

    one_video = True

    def text(self, videos: Sequence[Labelled], path: Path) -> str:
        return "WEBVTT\n\n" + "".join(
            _cue(videos[0], f, ".", html.escape(f.label, quote=False)) for f in videos[0].in_time_order()
        )


@WRITERS.register_module(".srt")
class SubRipWriter(Writer):
    """SubRip subtitles. They have no escapes, so marks that players read as markup become their full-width forms."""

    one_video = True
    _PLAIN = str.maketrans({mark: chr(ord(mark) + 0xFEE0) for mark in "<>{}\\"})

    def text(self, videos: Sequence[Labelled], path: Path) -> str:
        cues = (_cue(videos[0], found, ",", found.label.translate(self._PLAIN)) for found in videos[0].in_time_order())
        return "".join(f"{number}\n{cue}" for number, cue in enumerate(cues, 1))
