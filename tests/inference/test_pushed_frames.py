"""Frames that are pushed in give what the file gives, and are not held for longer than the model looks."""

import numpy as np
import pytest
from helpers import MODELS, encode, untrained

import vidtoolbox
from vidtoolbox.errors import ConfigError, VideoError
from vidtoolbox.inference.analysis import PushedVideo


def table(result):
    rows = np.column_stack([result.found.label, result.found.segment, result.found.score])
    return rows[np.lexsort(rows[:, :3].round(3).T)]


@pytest.mark.parametrize("count", [1, 30, 333])
@pytest.mark.parametrize("kind", MODELS)
def test_frames_give_what_their_file_gives(tmp_path, kind, count):
    model, path = untrained(tmp_path, kind), encode(tmp_path / "a.mp4", count)
    frames = vidtoolbox.open_video(path).read(range(count))
    assert table(model.analyse(iter(frames), fps=25)) == pytest.approx(table(model.analyse(path)), abs=2e-3)


@pytest.mark.parametrize("kind", ["WindowDetector", "OnePassDetector"])
def test_old_frames_are_let_go(tmp_path, kind):
    video, frame, held = PushedVideo(untrained(tmp_path, kind).fast_model), np.zeros((48, 80, 3), np.uint8), []
    for number in range(600):
        video.push(frame, 1000 + number / 25)
        held.append(len(video._frames._held))
    assert max(held) < 180
    assert video.finish().duration == pytest.approx(24)


def test_bad_frames_are_refused(tmp_path):
    model = untrained(tmp_path, "Recognizer")
    with pytest.raises(ConfigError, match="fps"):
        model.predict(np.zeros((4, 48, 80, 3), np.uint8))
    with pytest.raises(VideoError, match="uint8 RGB"):
        model.predict(np.zeros((4, 48, 80, 3)), fps=25)
    with pytest.raises(VideoError, match="no frames"):
        model.predict([], fps=25)
