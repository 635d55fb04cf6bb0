import csv
import json
import logging
import os
import shutil
from dataclasses import replace
from pathlib import PureWindowsPath
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import encode, number_shown

from vidtoolbox import open_video
from vidtoolbox.annotations import read_annotations
from vidtoolbox.outputs import Labelled, footage, writer_for
from vidtoolbox.outputs.ownership import OutputGuard
from vidtoolbox.regions import Region, with_region
from vidtoolbox.runtime.links import file_url
from vidtoolbox.structures import Prediction, Segments, VideoResult
from vidtoolbox.tasks import tasks_for

AWKWARD = ["<b>", "=1+1", "a/b", "-x", "'=y", 'é, "q" --> {\\an8}']


@pytest.fixture
def videos(tmp_path):
    found = [Prediction(label, 0.9 - n / 10, 0.2 * n, 0.2 * n + 0.8) for n, label in enumerate(AWKWARD)]
    result = VideoResult(2.4, AWKWARD, Segments(), 25)
    names = {"=1+1.mp4": found, "-x <b>.mp4": found[:1], "nothing.mp4": []}
    return [Labelled(name, encode(tmp_path / name), predictions, result) for name, predictions in names.items()]


def write(videos, path):
    writer = writer_for(path)
    return writer.write(videos, writer.files([video.name for video in videos], path))


def render(how, videos, folder):
    return how(videos, footage.file_stems([video.name for video in videos]), folder, OutputGuard())


def page_data(path):
    return json.JSONDecoder().raw_decode("{" + path.read_text().partition(">{")[2])[0]


def media_of(path):
    return ElementTree.parse(path).find("HEADER/MEDIA_DESCRIPTOR").attrib


@pytest.mark.parametrize("name", ["out.csv", "out.ls.json", "eaf/out.eaf"])
def test_written_files_read_back_the_same(videos, tmp_path, name):
    files = write(videos, tmp_path / name)
    read = read_annotations(files[0] if len(files) == 1 else files[0].parent, videos=tmp_path)
    known = [record for record in read.records if record.unknown != ((0, 2.4),)]  # nobody has checked nothing.mp4
    assert {r.path: sorted((a.label, round(a.start, 3), round(a.end, 3)) for a in r.actions) for r in known} == {
        v.source: sorted((f.label, round(f.start, 3), round(f.end, 3)) for f in v.predictions) for v in videos[:2]
    }


@pytest.mark.parametrize("name", ["out.csv", "out.ls.json", "out.eaf"])
def test_instants_and_regions_read_back_the_same(tmp_path, name):
    source, frames = with_region(encode(tmp_path / "pen.mp4"), Region(8, 0, 40, 48)), [0, 1, 7, 59]
    found = Segments(segment=np.repeat(frames, 2).reshape(-1, 2) / 25, label=np.zeros(4, int), score=np.ones(4))
    result = VideoResult(2.4, ["tap"], found, 25)
    (file,) = write([Labelled("pen.mp4", source, result.predictions(), result, ("time", "frame"))], tmp_path / name)
    annotations = read_annotations(file)
    (record,) = tasks_for(annotations)[0].select(annotations).records
    assert record.path == source
    assert [(action.start, action.end) for action in record.actions] == [(n / 25, n / 25) for n in frames]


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
    paths = render(footage.cut_clips, videos, tmp_path / "clips")
    assert sorted(paths) == sorted((tmp_path / "clips").iterdir())
    assert len(paths) == 7
    assert not any(path.name[0] in "-=+" or set('<>"\\ ') & set(path.name) for path in paths)
    with open_video(paths[1]) as clip:
        assert [number_shown(frame) for frame in clip.read(range(len(clip)))] == list(range(5, 25))


def test_labels_are_drawn_only_while_they_hold(videos, tmp_path):
    (path,) = render(footage.draw_labels, videos[1:2], tmp_path / "drawn")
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


@pytest.mark.parametrize("suffix", [".json", ".csv", ".vtt", ".srt", ".eaf", ".ls.json", ".html"])
def test_no_writer_has_a_cap(videos, tmp_path, suffix):
    many = [Prediction("hop-hop", 0.9, n, n + 1) for n in range(2500)]
    (path,) = write([replace(videos[0], predictions=many)], tmp_path / f"out{suffix}")
    assert path.read_text().count("hop-hop") == 2500


def test_drawn_labels_that_do_not_fit_are_counted():
    showing = [Prediction(label, 0.9 - n / 10, 0, 1) for n, label in enumerate("aabcdefg")]
    assert footage.caption_lines(showing, 7)[-2:] == ["f 0.30", "g 0.20"]
    assert footage.caption_lines(showing, 3) == ["a 0.90", "b 0.70", "and 5 more"]


def test_elan_urls_are_not_encoded(videos, tmp_path):
    video = replace(videos[0], source=tmp_path / "my films/é #1.mp4")
    beside, below = (media_of(write([video], tmp_path / name)[0]) for name in ("out.eaf", "labels/out.eaf"))
    assert beside["MEDIA_URL"] == f"file://{tmp_path}/my films/é #1.mp4"
    assert beside["RELATIVE_MEDIA_URL"] == "./my films/é #1.mp4"
    assert below["RELATIVE_MEDIA_URL"] == "../my films/é #1.mp4"


def test_links_across_drives_are_absolute(videos, tmp_path, monkeypatch):
    def across_drives(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    video = replace(videos[0], source=tmp_path / "a b.mp4")
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", across_drives)
        (elan,), (page,) = (write([video], tmp_path / name) for name in ("out.eaf", "out.html"))
    assert media_of(elan) == {"MEDIA_URL": f"file://{tmp_path}/a b.mp4", "MIME_TYPE": "video/mp4"}
    assert page_data(page)["videos"][0]["source"] == video.source.as_uri()
    assert file_url(PureWindowsPath(r"D:\my films\a.mp4")) == "file:///D:/my films/a.mp4"
    assert file_url(PureWindowsPath(r"\\server\share\a.mp4")) == "file://server/share/a.mp4"


@pytest.mark.parametrize(
    ("files", "expected"),
    [(["pen/a b.mp4"], ["pen/a%20b.mp4"]), (["pen/x/a.mp4", "pen/y/z/a.mp4"], ["pen/x/a.mp4", "pen/y/z/a.mp4"])],
)
def test_label_studio_addresses_start_with_the_storage_folder(videos, tmp_path, caplog, files, expected):
    caplog.set_level(logging.INFO, "vidtoolbox")
    (path,) = write([replace(v, source=tmp_path / file) for v, file in zip(videos, files)], tmp_path / "out.ls.json")
    addresses = [task["data"]["video"] for task in json.loads(path.read_text())]
    assert addresses == [f"/data/local-files/?d={below_root}" for below_root in expected]
    assert f"DOCUMENT_ROOT={tmp_path}, " in caplog.text
    assert f"storage at {tmp_path / 'pen'}." in caplog.text


@pytest.mark.parametrize(
    ("suffix", "spelling"),
    [
        (".json", r"caf\udce9.mp4"),
        (".csv", "caf%E9.mp4"),
        (".vtt", "=1+1"),
        (".srt", "=1+1"),
        (".eaf", "caf%E9.mp4"),
        (".ls.json", "caf%E9.mp4"),
        (".html", "caf%E9.mp4"),
    ],
)
def test_a_name_that_is_not_utf_8_gives_a_file_that_is(videos, tmp_path, suffix, spelling):
    named = [replace(videos[0], name=name, source=tmp_path / name) for name in ("caf\udce9.mp4", "caf\udce8.mp4")]
    assert spelling in write(named, tmp_path / f"out{suffix}")[0].read_text(encoding="utf-8")
