import csv
import shutil

import numpy as np
import pytest
from helpers import encode, number_shown

from vidtoolbox import open_video
from vidtoolbox.annotations import read_annotations
from vidtoolbox.outputs import Labelled, footage, writer_for
from vidtoolbox.structures import Prediction, Segments, VideoResult

AWKWARD = ["<b>", "=1+1", "a/b", "-x", "'=y", 'é, "q" --> {\\an8}']


@pytest.fixture
def videos(tmp_path):
    found = [Prediction(label, 0.9 - n / 10, 0.2 * n, 0.2 * n + 0.8) for n, label in enumerate(AWKWARD)]
    result = VideoResult(2.4, AWKWARD, Segments(), 25)
    names = {"=1+1.mp4": found, "-x <b>.mp4": found[:1], "nothing.mp4": []}
    return [Labelled(name, encode(tmp_path / name), predictions, result, True) for name, predictions in names.items()]


def write(videos, path):
    writer = writer_for(path)
    return writer.write(videos, writer.files([video.name for video in videos], path))


@pytest.mark.parametrize("name", ["out.csv", "out.ls.json", "eaf/out.eaf"])
def test_written_files_read_back_the_same(videos, tmp_path, name):
    files = write(videos, tmp_path / name)
    read = read_annotations(files[0] if len(files) == 1 else files[0].parent, videos=tmp_path)
    assert {r.path: sorted((a.label, round(a.start, 3), round(a.end, 3)) for a in r.actions) for r in read.records} == {
        v.source: sorted((f.label, round(f.start, 3), round(f.end, 3)) for f in v.predictions) for v in videos
    }


def test_no_csv_cell_is_a_formula(videos, tmp_path):
    (path,) = write(videos, tmp_path / "out.csv")
    assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(path.read_text().splitlines()) for cell in row)


def test_subtitles_hold_text_and_no_markup(videos, tmp_path):
    vtt, srt = (write(videos[:1], tmp_path / name)[0].read_text() for name in ("out.vtt", "out.srt"))
    assert vtt.startswith("WEBVTT\n\n00:00:00.000 --> 00:00:00.800\n&lt;b&gt; (0.90)\n\n")
    assert "2\n00:00:00,200 --> 00:00:01,000\n=1+1 (0.80)\n\n" in srt
    assert vtt.count("-->") == srt.count("-->") == len(AWKWARD)
    assert not set("<{\\") & set(srt)


def test_clips_hold_their_frames_under_plain_names(videos, tmp_path):
    paths = footage.cut_clips(videos, tmp_path / "clips")
    assert sorted(paths) == sorted((tmp_path / "clips").iterdir())
    assert len(paths) == 7
    assert not any(path.name[0] in "-=+" or set('<>"\\ ') & set(path.name) for path in paths)
    with open_video(paths[1]) as clip:
        assert [number_shown(frame) for frame in clip.read(range(len(clip)))] == list(range(5, 25))


def test_labels_are_drawn_only_while_they_hold(videos, tmp_path):
    (path,) = footage.draw_labels(videos[1:2], tmp_path / "drawn")
    drawn, plain = (open_video(source).read([5, 40]).astype(float) for source in (path, videos[1].source))
    during, after = np.abs(drawn - plain).mean(axis=(1, 2, 3))
    assert during > 3 * after


def test_predict_writes_every_kind(cli, detector, segments_table, tmp_path):
    video = shutil.copy(segments_table.with_name("val_00.mp4"), tmp_path)
    for suffix in (".json", ".csv", ".vtt", ".SRT", ".eaf", ".ls.json", ".html"):
        assert cli("predict", detector, video, "--out", tmp_path / f"out{suffix}").status == 0
        assert "rise" in (tmp_path / f"out{suffix}").read_text()
    assert "Use one of" in cli("predict", detector, video, "--out", tmp_path / "out.xyz").err
    assert cli("predict", detector, video, "--top", 2, "--clips", tmp_path / "v", "--draw", tmp_path / "v").status == 0
    assert len(list((tmp_path / "v").iterdir())) == 3


def test_predict_never_overwrites_annotations(cli, detector, segments_table, tmp_path):
    table, video = shutil.copy(segments_table, tmp_path), segments_table.with_name("val_00.mp4")
    assert "--overwrite" in cli("predict", detector, video, "--out", table).err
    assert (tmp_path / "segments.csv").read_text() == segments_table.read_text()
    assert [cli("predict", detector, video, "--out", tmp_path / "found.json").status for _ in range(2)] == [0, 0]
