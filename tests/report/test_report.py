"""The report's numbers, in a browser."""

import json
import time
from pathlib import Path

import numpy as np
import pytest

from vidtoolbox.errors import VideoError
from vidtoolbox.evaluation import Comparison
from vidtoolbox.evaluation.error_analysis import KINDS, ErrorAnalysis
from vidtoolbox.inference.scoring import Scorer
from vidtoolbox.report.page import render_page
from vidtoolbox.report.results import describe_results
from vidtoolbox.splits.seen import Seen
from vidtoolbox.structures import Action, Segments, VideoRecord, VideoResult
from vidtoolbox.tasks import task_named

ACTIONS = tuple(Action("a", 20 * n, 20 * n + 10) for n in range(4))
ROWS = [(0, 0, 10, 0.9), (0, 1, 10, 0.8), (1, 20, 30, 0.7), (0, 40, 43, 0.6), (0, 100, 110, 0.5), (0, 60, 70, 0.1)]


def result(rows, names=("a", "b"), duration=1800):
    table = np.reshape(rows, (-1, 4))
    return VideoResult(
        duration, names, Segments(label=table[:, 0].astype(int), segment=table[:, 1:3] * 1.0, score=table[:, 3]), 1
    )


def show(page, folder, records, outcomes, names=("a", "b"), task="detect", threshold=0.3, title="Title"):
    task, path = task_named(task), folder / "r.html"
    metrics = Scorer(task, task.build_metrics(), names, threshold, Seen())(records, outcomes)
    data = describe_results(task, records, names, outcomes, metrics, threshold, path)
    path.write_text(render_page(data | {"title": title}), encoding="utf-8")
    page.goto(path.as_uri())
    page.wait_for_selector(".video")


def record(name, **labels):
    return VideoRecord(name, Path("gone.mp4"), **labels)


def set_threshold(page, value):
    page.locator("#threshold").evaluate("(s, v) => { s.value = v; s.dispatchEvent(new Event('input')); }", value)


def test_each_kind_of_error_and_what_mending_it_brings():
    analysis = ErrorAnalysis(Comparison.of_results([record("v", actions=ACTIONS)], ["a", "b"], [result(ROWS[:5])]))
    assert [KINDS[kind] for kind in analysis.found.fields["kind"]] == list(KINDS[:5])
    gains = {"duplicate": 0, "wrong label": 0.167, "poor boundaries": 0.167, "false alarm": 0, "missed": 0.75}
    assert analysis.breakdown()["gains"] == pytest.approx(gains, abs=1e-3)


def test_one_threshold_governs_the_page(page, tmp_path):
    show(page, tmp_path, [record("v", actions=ACTIONS)], [result(ROWS)])
    assert float(page.input_value("#threshold")) == 0.3
    for threshold, verdict, bars, missed, cards in [
        (0.3, "It finds 1 of 4 actions, with 4 false alarms, or 8.0 an hour.", 5, 3, 6),
        (0.1, "It finds 2 of 4 actions, with 4 false alarms, or 8.0 an hour.", 6, 2, 5),
        (0.85, "It finds 1 of 4 actions, with 0 false alarms.", 1, 3, 3),
    ]:
        set_threshold(page, threshold)
        assert page.inner_text("#verdict") == verdict
        assert (page.locator(".bar").count(), page.locator(".bar[title$=missed]").count()) == (4 + bars, missed)
        assert (page.inner_text("[title='All, missed']"), page.locator("#worst button").count()) == (str(missed), cards)


def test_it_reads_without_the_manual_and_says_what_it_rests_on(page, tmp_path):
    records = [record(name, actions=ACTIONS) for name in ("cam10", "cam2", "broken")]
    show(page, tmp_path, records, [result(ROWS), result(ROWS), VideoError("it is cut short.")])
    text = page.inner_text("main")
    for words in ("broken could not be read: it is cut short", "left out of the means: b", "The tIoU is the time"):
        assert words in text
    assert "AUC" not in text and "background" not in text
    assert page.locator("#worst button", has_text="wrong label: a taken for b").count() == 2
    page.select_option("select", "By name")
    assert [name[:5] for name in page.locator(".video h3").all_inner_texts()] == ["broke", "cam23", "cam10"]
    page.click("button[title='poor boundaries']")
    assert page.locator("#clips button").count() == 2


def test_a_cell_of_a_wide_matrix_lists_all_its_clips(page, tmp_path):
    names = [f"a long name {n}" for n in range(25)]
    records = [record(f"v{n}", label=names[max(n - 30, 0)]) for n in range(55)]
    show(
        page, tmp_path, records, [result([(max(n - 30, 1), 0, 5, 0.9)], names, 5) for n in range(55)], names, "classify"
    )
    assert page.inner_text("#verdict") == "It gives 24 of 55 videos the right label (44%)."
    assert page.locator("tbody th").first.inner_text() == names[0]  # the worst class comes first
    page.click(f"button[title='{names[0]} taken for {names[1]}']")
    assert page.locator("#clips button").count() == 31
    matrix = page.locator("section", has_text="Confusion matrix").locator(".scroll")
    page.set_viewport_size({"width": 500, "height": 700})
    matrix.evaluate("box => box.scrollLeft = 1e4")
    assert matrix.evaluate("box => box.scrollLeft") > 200
    assert matrix.locator("tbody th").first.bounding_box()["x"] == pytest.approx(matrix.bounding_box()["x"], abs=2)


@pytest.mark.parametrize("size", [(1280, 720), (390, 800)])
def test_hours_can_be_stepped_through(page, tmp_path, size):
    page.set_viewport_size(dict(zip(("width", "height"), size)))
    actions = tuple(Action("a", 2.2 * n, 2.2 * n + 1) for n in range(1092))
    show(
        page,
        tmp_path,
        [record("v", actions=actions)],
        [result([(0, a.start, a.end, 0.9) for a in actions], duration=2403)],
    )
    assert "20:00" in page.inner_text(".axis") or "15:00" in page.inner_text(".axis")
    for key in "nnnp":
        page.keyboard.press(key)
    assert "a 0.90 · 0:02.2 to 0:03.2" in page.inner_text("#playing")
    narrow = page.locator(".selected").bounding_box()["width"]
    page.keyboard.press("+")
    assert 4 < narrow < page.locator(".selected").bounding_box()["width"] / 2
    main, player = page.locator("#page").bounding_box(), page.locator("aside").bounding_box()
    assert player["x"] >= main["x"] + main["width"] - 1 or player["y"] >= main["y"] + main["height"] - 1
    assert page.evaluate("document.querySelector('#page').scrollWidth") <= main["width"] + 1
    page.keyboard.press("Escape")
    assert page.is_hidden("aside")


def test_instants_and_states(page, tmp_path):
    show(
        page,
        tmp_path,
        [record("v", actions=(Action("a", 5, 5),))],
        [result([(0, 6, 6, 0.9), (1, 50, 50, 0.8)])],
        task="spot",
    )
    assert (page.inner_text("#verdict")[:44], page.locator(".instant").count()) == (
        "It finds 1 of 1 instant, with 1 false alarm,",
        3,
    )
    show(page, tmp_path, [record("v", actions=ACTIONS, unknown=((70, np.inf),))], [result(ROWS[:1])], task="segment")
    assert "1 of 4 bouts" in page.inner_text("#verdict") and "Frame accuracy\n0.571" in page.inner_text(".figures")
    assert page.locator(".unknown").count() == 2


def test_the_page_counts_what_test_counts(cli, detector, segments_table, tmp_path, page):
    common = detector, "--data", segments_table, "--subset", "all"
    assert cli("report", *common, "--out", tmp_path / "r.html", "--min-score", 0.2).status == 0
    page.goto((tmp_path / "r.html").as_uri())
    assert "model.safetensors" in page.inner_text("#facts") and "trained on 3 of these 5" in page.inner_text("#facts")
    assert page.evaluate("document.querySelector('#worst img').naturalWidth") == 270
    set_threshold(page, 0.05)
    rates = json.loads(cli("test", *common, "--json", "--min-score", 0.05).out)["at_threshold"]
    assert f"{rates['found']} of {rates['actions']} actions, with {rates['false_alarms']} false" in page.inner_text(
        "#verdict"
    )


def test_five_thousand_videos_with_awkward_names_stay_usable_and_stay_text(tmp_path, page):
    names = ["<b>", "</script><img src=x onerror=fail()>", "=1+1 $data"]
    records = [record(f"{names[n % 3]} {n}", actions=(Action(names[n % 3], 1, 3),)) for n in range(5000)]
    started = time.monotonic()
    show(
        page,
        tmp_path,
        records,
        [result([(0, 1, 3, 0.9), (1, 1, 2.5, 0.6), (2, 5, 9, 0.3)], names, 10)] * 5000,
        names,
        title=names[1],
    )
    assert page.inner_text("h1") == names[1]
    assert (page.locator(".video").count(), page.locator("main img, .video b").count()) == (20, 0)
    page.click("button:text('Next')")
    assert page.inner_text("#count").startswith("21")
    page.fill("input[type=search]", "<b> 4998")
    assert page.locator(".video h3").inner_text().startswith("<b> 4998")
    assert time.monotonic() - started < 60
