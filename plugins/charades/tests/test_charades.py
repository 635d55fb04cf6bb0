import csv

from vidtoolbox import testing
from vidtoolbox.structures import Action

HEADER = "id,subject,scene,quality,relevance,verified,script,objects,descriptions,actions,length\n"


def row(video, actions):
    return f'{video},AB12,Kitchen,6,7,Yes,"Someone sits, then stands.",chair;cup,"One; two",{actions},30.5\n'


def test_reads_overlapping_actions_and_videos_without_any(tmp_path):
    (tmp_path / "Charades_v1_classes.txt").write_text("c000 Holding some clothes\nc001 Putting clothes somewhere\n")
    (tmp_path / "Charades_v1_train.csv").write_text(HEADER + row("AAAAA", "c001 11.90 21.20;c000 0.00 12.60"))
    (tmp_path / "Charades_v1_test.csv").write_text(HEADER + row("BBBBB", ""))
    first, second = sorted(testing.check_format(dict(type="Charades"), tmp_path).records, key=lambda r: r.name)
    assert first.actions == (Action("Putting clothes somewhere", 11.9, 21.2), Action("Holding some clothes", 0, 12.6))
    assert (first.subset, second.subset, second.actions) == ("train", "test", ())


def test_config_trains_and_predicts(tmp_path):
    table = testing.make_long_videos(tmp_path, train=2, val=1, actions=2)
    codes, cells = {"rise": "c000", "fall": "c001"}, {}
    for line in csv.DictReader(table.read_text().splitlines()):
        cells.setdefault(line["video"][:-4], []).append(f"{codes[line['label']]} {line['start']} {line['end']}")
    table.unlink()
    (tmp_path / "Charades_v1_classes.txt").write_text("c000 rise\nc001 fall\n")
    for name, prefix in (("train", "train"), ("test", "val")):
        rows = [row(video, ";".join(actions)) for video, actions in cells.items() if video.startswith(prefix)]
        (tmp_path / f"Charades_v1_{name}.csv").write_text(HEADER + "".join(rows))
    assert {found.label for found in testing.check_config("charades_tiny", tmp_path)} == {"rise", "fall"}
