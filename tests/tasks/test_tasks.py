import json
import re
from pathlib import Path

import pytest
from helpers import LEARNS, ROOT, as_options, run_python

PLUGIN = Path(__file__).with_name("onsets.py")


@pytest.mark.slow
@pytest.mark.training
def test_a_new_task_is_a_plugin_of_under_eighty_lines(segments_table, tmp_path):
    def command(*arguments):
        result = run_python("-m", "vidtoolbox", *arguments, "--plugin", PLUGIN)
        assert result.returncode == 0, result.stderr
        return result.stdout

    assert len(PLUGIN.read_text().splitlines()) < 80
    options = LEARNS | {"recipe.folds": 1}
    options |= {"model.task": "time-onsets", "model.decoder.type": "PointOnsets", "model.post_processors": []}
    assert "actions at the threshold" in command(
        "train", "detect", "--data", segments_table, "--work-dir", tmp_path, *as_options(options)
    )
    values = json.loads((tmp_path / "metrics.json").read_text())
    assert values["onset_recall"] >= 0.75
    assert "onset_recall" in values["cross_validation"]["interval"]
    command("predict", tmp_path, segments_table.with_name("val_00.mp4"), "--out", tmp_path / "onsets.csv")
    assert (tmp_path / "onsets.csv").read_text().startswith("video,time,label,score\nval_00.mp4,")
    command("report", tmp_path, "--data", segments_table, "--out", tmp_path / "report.html")
    assert ',"found",' in (tmp_path / "report.html").read_text().partition('"videos":[')[2].partition("</script>")[0]
    assert "from the plugin onsets.py" in run_python("-m", "vidtoolbox", "test", tmp_path).stderr


def test_no_code_outside_tasks_compares_the_task_and_none_the_model_s_type():
    by_task = r"""task(\.name)? (==|!=|in) |"""
    by_task += r"""isinstance\([^)]*\b(Classify|Detect)\b|== ["'](classify|detect)["']"""
    by_model = r"is(instance|subclass)\([^)]*(Recognizer|Detector|StreamsModel|\bStreams|Clips)\b"
    for path in (ROOT / "vidtoolbox").rglob("*.py"):
        if "tasks" not in path.parts:
            assert not re.search(f"{by_task}|{by_model}", path.read_text(encoding="utf-8")), path
