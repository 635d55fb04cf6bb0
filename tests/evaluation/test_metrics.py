import json
from pathlib import Path

import numpy as np
import pytest
from helpers import plain_tiou, random_segments, run_python, shared

from vidtoolbox.evaluation import Accuracy, Comparison, DetectionMAP
from vidtoolbox.structures import Action, Segments, VideoRecord


def evaluate(cli, case, *flags):
    reference = shared("reference")
    classes = reference / "evaluation/thumos14/detclasslist_1to20.txt"
    files = reference / case["ground_truth"], reference / case["result_file"]
    return json.loads(cli("eval", *files, "--classes", classes, "--json", *flags).out)


@pytest.mark.parametrize("number", range(6))
def test_map_equals_the_official_evaluators(cli, number):
    case = json.loads(shared("reference/evaluation/expected.json").read_text())["detection"][number]
    values = evaluate(cli, case, "--protocol", case["protocol"], "--tiou", *case["tiou"])
    assert list(values["mAP"].values()) == pytest.approx(case["mAP"], abs=1e-6)
    assert values["per_class"].keys() == case["ap"].keys()
    for name, expected in case["ap"].items():
        assert list(values["per_class"][name].values()) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("number", range(3))
def test_average_recall_equals_the_official_evaluator(cli, number):
    case = json.loads(shared("reference/evaluation/expected.json").read_text())["proposals"][number]
    values = evaluate(cli, case, "--max-proposals", case["max_avg_nr_proposals"] or "all")
    assert values["AUC"] * 100 == pytest.approx(case["auc_percent"], abs=1e-6)
    assert list(values["AR@AN"].values()) == pytest.approx(case["average_recall"], abs=1e-6)
    assert list(map(float, values["AR@AN"])) == pytest.approx(case["average_number"], abs=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_ap_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    truth, found = random_segments(rng, 12, 30), random_segments(rng, 60, 30)
    scores, free, hits = rng.random(60), set(range(12)), []
    for detection in found[np.argsort(-scores)]:
        best = max(free, key=lambda n: plain_tiou(detection, truth[n]), default=None)
        hits.append(best is not None and plain_tiou(detection, truth[best]) >= 0.3)
        free -= {best} if hits[-1] else set()
    precision = np.cumsum(hits) / np.arange(1, 61)
    expected = sum(precision[rank:].max() for rank in np.flatnonzero(hits)) / 12
    record = VideoRecord("v", Path("v"), actions=tuple(Action("a", *span) for span in truth))
    zeros = np.zeros(60, dtype=int)
    values = DetectionMAP(tiou=[0.3])(
        Comparison([record], ["a", "b"], Segments(video=zeros, label=zeros, score=scores, segment=found))
    )
    assert values["average_mAP"] == pytest.approx(expected)
    assert values["classes_without_truth"] == ["b"]


def test_accuracy_counts_a_video_without_predictions_as_wrong():
    records = [VideoRecord(str(n), Path(), label=label) for n, label in enumerate("aabb")]
    scores = np.array([[0.7, 0.2, 0.1], [0.3, 0.1, 0.6], [0.1, 0.8, 0.1]])
    found = Segments(video=np.arange(9) // 3, label=np.arange(9) % 3, score=scores.ravel())
    values = Accuracy(top_k=[2])(Comparison(records, list("abc"), found))
    assert (values["top1"], values["top2"], values["per_class"]) == (0.5, 0.75, {"a": 0.5, "b": 0.5})
    assert values["confusion_matrix"]["counts"] == [[1, 0, 1], [0, 1, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("truth", "predictions", "cause"),
    [
        ("a.mp4,1,2,fall", "b 1 2 fall 0.9", "None of the predicted videos"),
        ("a.mp4,1,2,fall", "a 1 2 Fall 0.9", "Did you mean 'fall'"),
        ("a.mp4,1,2,fall", "a 1 2 3 0.9", "--classes"),
        ("a.mp4,1,2,fall", "a 1 2 fall nan", "line 1"),
        ("a.mp4,1,2,fall", "", "no predictions"),
        ("a.mp4,,,,val\nb.mp4,1,2,fall,train", "a 1 2 fall 0.9", "no ground-truth segments"),
    ],
)
def test_files_that_do_not_match_are_errors(cli, tmp_path, truth, predictions, cause):
    (tmp_path / "truth.csv").write_text(f"video,start,end,label,split\n{truth}\n")
    (tmp_path / "found.txt").write_text(predictions)
    result = cli("eval", tmp_path / "truth.csv", tmp_path / "found.txt", "--json")
    assert (result.status, result.out) == (1, "")
    assert cause in result.err


def test_eval_check_and_help_do_not_import_torch(tmp_path, segments_table):
    (tmp_path / "found.txt").write_text("val_00 1 2 fall 0.9")
    script = f"""
import sys, contextlib
from vidtoolbox.cli import main
assert main(["eval", {str(segments_table)!r}, {str(tmp_path / "found.txt")!r}]) == 0
assert main(["check", {str(segments_table)!r}]) == 0
with contextlib.suppress(SystemExit):
    main(["train", "--help"])
assert "torch" not in sys.modules
"""
    result = run_python("-c", script)
    assert result.returncode == 0, result.stderr
