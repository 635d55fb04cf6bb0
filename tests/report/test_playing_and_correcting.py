"""The page of `predict` in a browser: the right frame on the screen, corrections, and `view`."""

import io
import re
import urllib.error
import urllib.request

import av
import numpy as np
import pytest
from helpers import LEARNS, as_options, encode, number_shown
from PIL import Image

from vidtoolbox.annotations import read_annotations
from vidtoolbox.outputs import Labelled, writer_for
from vidtoolbox.outputs.base import Origin
from vidtoolbox.report.page import read_page, render_page
from vidtoolbox.report.server import PageServer
from vidtoolbox.structures import Prediction, Segments, VideoResult
from vidtoolbox.tasks import task_named

pytestmark = pytest.mark.slow


def write_page(path, sources, found, task="detect", **origin):
    writer, result = writer_for(path), VideoResult(8.0, ["a", "b"], Segments(), 25)
    writer.origin = Origin("", task_named(task), 0.5, **origin)
    videos = [Labelled(source.name, source, found, result) for source in sources]
    writer.write(videos, writer.files([video.name for video in videos], path))
    return path


def with_sound(path, codec, pictures_from=0):
    """Sound from time 0, and 200 numbered frames from this one on."""
    silent = encode(path.with_name(f"silent{path.suffix}"), 200, codec, {"bf": "0"}, np.arange(200) + pictures_from)
    with av.open(silent) as source, av.open(path, "w") as target:
        pictures, sound = target.add_stream_from_template(source.streams.video[0]), target.add_stream("aac", 8000)
        samples = av.AudioFrame.from_ndarray(np.zeros((2, 320 * (200 + pictures_from)), np.float32), "fltp", "stereo")
        samples.sample_rate, samples.pts = 8000, 0
        target.mux([*sound.encode(samples), *sound.encode(None)])
        for packet in (packet for packet in source.demux(video=0) if packet.size):
            packet.stream = pictures
            target.mux(packet)
    return path


VIDEOS = {
    "plain": lambda folder: encode(folder / "v.mp4", 200),
    "late": lambda folder: encode(folder / "v.mp4", 300, ticks=np.arange(300) + 125),
    "late matroska": lambda folder: encode(folder / "v.mkv", 200, ticks=np.arange(200) + 125),
    "sound first": lambda folder: with_sound(folder / "v.mp4", "libx264", 75),
    "mpeg4": lambda folder: with_sound(folder / "v.mp4", "mpeg4"),
    "avi": lambda folder: encode(folder / "v.avi", 200, "mpeg4"),
}
PLAYS = [*((name, "disk") for name in list(VIDEOS)[:4]), ("plain", "plain server"), ("late", "plain server")]
PLAYS += [(name, "view") for name in ("plain", "late", "mpeg4", "avi")]


@pytest.mark.parametrize(("kind", "way"), PLAYS)
def test_it_plays_the_right_moment_and_stops_at_its_end(page, ways, tmp_path, kind, way):
    path = write_page(tmp_path / "p.html", [VIDEOS[kind](tmp_path)], [Prediction("a", 0.9, 6.0, 6.4)])
    with ways[way](path) as address:
        page.goto(address)
        page.locator("video").evaluate("v => { v.controls = false; v.addEventListener('pause', () => v.id = 'done'); }")
        page.click(".bar")
        picture = np.array(Image.open(io.BytesIO(page.locator("#done").screenshot())).convert("RGB"))
    assert 157 <= number_shown(picture) <= 170  # frame 160, give or take what a busy browser runs on


@pytest.mark.parametrize(
    ("kind", "cause"), [("mpeg4", "is in MPEG-4 part 2"), ("avi", "format AVI"), ("plain", "has moved")]
)
def test_from_the_disk_it_names_the_path_and_the_cause(page, tmp_path, kind, cause):
    video = VIDEOS[kind](tmp_path)
    path = write_page(tmp_path / "p.html", [video], [Prediction("a", 0.9, 1, 2)])
    if kind == "plain":
        video.unlink()
    page.goto(path.as_uri())
    page.click(".bar")
    message = page.locator("#unplayable:not(:empty)").inner_text()
    assert str(video) in message and cause in message and "vidtoolbox view" in message


def test_view_serves_that_page_s_videos_and_nothing_else(ways, tmp_path):
    def status(url, **headers):
        try:
            return (
                urllib.request.build_opener(urllib.request.ProxyHandler({}))
                .open(urllib.request.Request(url, headers=headers))
                .status
            )
        except urllib.error.HTTPError as error:
            return error.code

    video, moved = encode(tmp_path / "v.mp4"), tmp_path / "moved"
    path = write_page(tmp_path / "p.html", [video], [])
    (tmp_path / "notes.txt").write_text("private")
    data = read_page(path)
    path.write_text(render_page(data | {"videos": [*data["videos"], {"source": "notes.txt"}]}))
    moved.mkdir()
    video.rename(moved / "v.mp4")
    assert (PageServer(path).missing_videos(), PageServer(path, moved).missing_videos()) == (["./v.mp4"], [])
    with ways["view"](path, moved) as address:
        assert (status(address), status(f"{address}video/0", Range="bytes=0-9")) == (200, 206)
        assert (status(address, Host="example.org"), status(f"{address}clip/0?start=0&end=9999")) == (400, 400)
        elsewhere = [f"{address}{rest}" for rest in ("video/1", "video/2", "notes.txt")]
        assert {status(url) for url in (*elsewhere, f"{address.rsplit('/', 2)[0]}/wrong/video/0")} == {404}


def downloaded(page, folder):
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(folder / "corrected.csv")
    return read_annotations(folder / "corrected.csv").records


def test_corrections_survive_a_reload_and_leave_the_rest_unknown(page, tmp_path):
    found = [Prediction("a", 0.9, start, start + 1) for start in (1, 3, 5, 6.5)] + [Prediction("b", 0.2, 0, 0.5)]
    sources = [encode(tmp_path / name, 200) for name in ("=one, 1.mp4", "two.mp4", "untouched.mp4")]
    page.goto(write_page(tmp_path / "p.html", sources, found, failures={"bad.mp4": "it is empty."}).as_uri())
    assert "bad.mp4 could not be read: it is empty." in page.inner_text("#facts")
    for key in ("n", "a", "r", "l", "B", "Enter", "n", "r", "r", "r", "a"):
        page.keyboard.press(key)
    page.locator(".video", has_text="two.mp4").get_by_label("fully checked").check()
    page.reload()
    assert page.inner_text("#progress") == "3 accepted, 4 rejected, 5 to go."
    one, two = downloaded(page, tmp_path)
    assert (one.path, [(a.label, a.start, a.end) for a in one.actions]) == (sources[0], [("a", 1, 2), ("b", 5, 6)])
    assert one.unknown == ((0, 1), (2, 3), (4, 5), (6, 8))
    assert ([action.start for action in two.actions], two.unknown) == ([6.5], ())


def test_an_undecided_result_never_becomes_background(page, tmp_path):
    found = [Prediction("a", 0.9, 1, 6), Prediction("b", 0.8, 2, 3), Prediction("b", 0.7, 7, 7.5)]
    page.goto(write_page(tmp_path / "p.html", [encode(tmp_path / "a.mp4", 200)], found).as_uri())
    page.wait_for_selector(".bar")
    for key in ("n", "r", "a", "u"):
        page.keyboard.press(key)
    assert page.inner_text("#progress") == "0 accepted, 1 rejected, 2 to go."
    page.get_by_label("fully checked").check()
    page.get_by_label("Threshold").fill("0.85")
    page.keyboard.press("Enter")
    assert downloaded(page, tmp_path)[0].unknown == ((2, 3), (7, 7.5))


def test_an_accepted_instant_leaves_its_neighbour_unknown_and_survives_a_new_page(page, tmp_path):
    found, sources = [Prediction("a", 0.9, 2, 2), Prediction("b", 0.8, 2.2, 2.2)], [encode(tmp_path / "b.mp4", 200)]
    page.goto(write_page(tmp_path / "p.html", sources, found, "spot").as_uri())
    page.wait_for_selector(".bar")
    for key in ("n", "a"):
        page.keyboard.press(key)
    write_page(tmp_path / "p.html", [encode(tmp_path / "a.mp4", 200), *sources], found, "spot")
    page.reload()
    (record,) = downloaded(page, tmp_path)
    assert (record.name, len(record.instants), record.unknown) == ("b.mp4", 1, ((0, 1.75), (2.1, 8)))


def test_a_classifier_s_labels_are_corrected_too(page, tmp_path):
    sources = [encode(tmp_path / f"{n}.mp4", 200) for n in range(4)]
    page.goto(write_page(tmp_path / "p.html", sources, [Prediction("a", 0.4, 0, 8)], "classify").as_uri())
    page.wait_for_selector(".bar")
    for key in ("n", "a", "r", "l", "c", "Enter"):
        page.keyboard.press(key)
    assert [(record.name, record.label) for record in downloaded(page, tmp_path)] == [("0.mp4", "a"), ("2.mp4", "c")]


def test_from_a_search_to_a_trained_detector_and_its_report(cli, page, siglip, segments_table, tmp_path):
    videos, truth = segments_table.parent, {r.name: r.actions for r in read_annotations(segments_table).records}
    search = "--like", f"{videos}/train_00.mp4@2-4", "--every", 1, "--label", "move", "--top", 40, "--backbone", siglip
    assert cli("search", videos, *search, "--out", tmp_path / "p.html").status == 0
    page.goto((tmp_path / "p.html").as_uri())
    page.wait_for_selector(".bar")
    page.keyboard.press("n")
    accepted = 0
    for _ in range(page.locator(".bar").count()):
        name, start, end = re.fullmatch(r"(\S+) .* 0:(\S+) to 0:(\S+)", page.inner_text("#playing")).groups()
        is_right = any(action.start < (float(start) + float(end)) / 2 < action.end for action in truth[name])
        page.keyboard.press("a" if is_right else "r")
        accepted += is_right
    data = "--data", tmp_path / "corrected.csv", "--videos", videos
    assert sum(len(record.actions) for record in downloaded(page, tmp_path)) == accepted > 5
    trained = cli("train", "detect", *data, "--work-dir", tmp_path / "run", *as_options(LEARNS | {"recipe.folds": 0}))
    assert trained.status == 0, trained.err
    assert cli("report", tmp_path / "run", *data, "--out", tmp_path / "r.html").status == 0
    page.goto((tmp_path / "r.html").as_uri())
    assert re.match(r"It finds [1-9]\d* of \d+ action", page.inner_text("#verdict"))
