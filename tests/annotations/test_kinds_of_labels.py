"""Instants, states by frame, several labels, unknown spans and regions, and the tasks that they fit."""

import json
import math

import pytest

from vidtoolbox.annotations import read_annotations
from vidtoolbox.errors import DataError
from vidtoolbox.splits.source import DataSource
from vidtoolbox.tasks import task_named


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("time", "1.2"),
        ("Time (s)", "0:01.2"),
        ("timestamp", "1.2"),
        ("time_ms", "1200"),
        ("frame", "30"),
        ("time,frame", "1.2,30"),
        ("start,end", "1.2,1.2"),
        ("start,duration", "1.2,0"),
        ("start,end,time", ",,1.2"),
    ],
)
def test_instants(files, headings, cells):
    result = files.read("labels.csv", f"video,label,{headings}\npen,hit,{cells}\n")
    assert (result.instants, result.segments) == ({"pen.mp4": [("hit", 1.2)]}, {"pen.mp4": []})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("video,label,time,duration\npen,hit,1,2\n", "unclear whether 'time' holds instants"),
        ("video,label,start,end\npen,hit,1,\n", "An instant has the same start and end"),
        ("video,label,frame\npen,hit,1.5\n", "whole numbers"),
        ("video,label,start,end\npen,unknown,2,1\n", "ends before it starts"),
        ('video,label,region\npen,hit,"1,2,3"\n', "row 2: A region is X,Y,W,H"),
        ('video,label,region\npen,hit,"0,0,8,8"\npen,hit,\n', "row 3: other rows give pen a region"),
        ("video,label\npen,hit\nother,\n", "row 3: the label is missing"),
    ],
)
def test_what_could_mean_two_things_is_refused(files, text, message):
    with pytest.raises(DataError, match=message):
        files.read("labels.csv", text)


def test_a_row_for_each_frame_gives_states(files):
    def table(labels):
        return "video,frame,state\n" + "".join(f"pen,{n},{label}\n" for n, label in enumerate(labels) if label != "-")

    result = files.read("a.csv", table(["sit"] * 5 + [""] * 5 + ["run"] * 10))
    assert result.segments == {"pen.mp4": [("sit", 0, 0.2), ("run", 0.4, 0.8)]}
    assert result.records[0].unknown == ((0.8, 2.4),)
    assert files.read("a.csv", table(["sit"] * 5 + ["-"] * 5 + ["run"] * 10)).records[0].unknown == ()


def test_repeated_rows_give_several_labels(files):
    files.add_videos("b.mp4", "c.mp4")
    records = files.read("a.csv", "video,label\npen,run\npen,jump\nb,run\nc,\n").records
    assert [record.tags for record in records] == [("jump", "run"), ("run",), ()]
    assert files.read("a.csv", "video,label\npen,run\npen,run\n").records[0].label == "run"


def test_unknown_spans(files):
    files.add_videos("b.mp4")
    text = "video,start,end,label\npen,0,0.5,run\npen,1,1.5,Unknown\npen,2,,unknown\nb,,,unknown\npen,0.6,0.7,hidden\n"
    annotations = read_annotations(files.write("a.csv", text))
    assert (annotations.class_names, annotations.records[0].unknown) == (["hidden", "run"], ((1, 1.5), (2, math.inf)))
    assert len(annotations.records) == 1
    assert read_annotations(files.folder / "a.csv", unknown=["unknown", "hidden"]).class_names == ["run"]


def test_an_action_is_known_or_unknown_as_a_whole(files):
    text = "video,start,end,label\npen,0.5,1.2,run\npen,1.3,2.2,run\npen,1,2,unknown\n"
    (record,) = task_named("detect").select(read_annotations(files.write("a.csv", text))).records
    assert ([action.start for action in record.actions], record.unknown) == ([0.5], ((1.2, 2.2),))


def test_corrections_join_the_old_labels(files):
    files.add_videos("b.mp4", "c.mp4")
    old = files.write("old.csv", "video,start,end,label\npen,0.1,0.5,run\npen,1,,unknown\n")
    rows = ["pen,0.12,0.5,run,0.9", "pen,1.5,2,run,0.8", "pen,0.5,1.5,unknown,", "b,,,,", "c,,,none,"]
    new = files.write("new.csv", "\n".join(["video,start,end,label,score", *rows]))
    pen, checked = DataSource([str(old), str(new)]).read().records
    assert ([(a.start, a.end) for a in pen.actions], pen.unknown) == ([(0.1, 0.5), (1.5, 2)], ((1, 1.5),))
    assert (checked.name, checked.unknown) == ("c.mp4", ())
    nothing = files.write("nothing.csv", "video,start,end,label,score\nb,,,,\n")
    assert [record.name for record in DataSource([str(old), str(nothing)]).read().records] == ["pen.mp4"]


def test_each_region_is_a_record(files):
    text = 'video,start,end,label,region\npen,0,1,run,"0,0,40,48"\npen,1,2,run,40 0 40 48\nPen,1,2,a,"[0, 0, 40, 48]"'
    assert {name: len(own) for name, own in files.read("a.csv", text).segments.items()} == {
        "pen.mp4#xywh=0,0,40,48": 2,
        "pen.mp4#xywh=40,0,40,48": 1,
    }
    assert files.read("a.csv", "video,label,region\npen,run,north\n").records[0].columns == {"region": "north"}


@pytest.mark.parametrize(
    ("text", "tasks"),
    [
        ("video,label\npen,a\npen,b", ["classify"]),
        ("video,frame,label\npen,3,a\npen,9,b", ["spot"]),
        ("video,start_frame,end_frame,label\npen,3,3,a\npen,9,9,b", ["spot", "detect", "segment"]),
        ("video,start,end,label\npen,0,0.5,a\npen,1.5,2,b", ["detect", "segment"]),
        ("video,start,end,label\npen,0.2,1,a\npen,1,2,b", ["segment", "detect"]),
        ("video,start,end,label\npen,0,0.5,a\npen,1.5,2,b\npen,1,1,c", ["detect", "spot", "segment"]),
    ],
)
def test_check_names_the_recipes_that_fit(files, cli, text, tasks):
    checked = cli("check", files.write("a.csv", text), "--json")
    assert (checked.status, json.loads(checked.out)["tasks"]) == (0, tasks)
    assert f"`vidtoolbox train {tasks[0]}` fits this data" in cli("check", files.folder / "a.csv").out


def test_each_task_says_what_it_leaves_out(files):
    annotations = read_annotations(files.write("a.csv", "video,start,end,label\npen,0,1,run\npen,2,2,hit\n"))
    for task, kept, note in (("detect", "run", "1 instants of hit"), ("spot", "hit", "1 segments of run")):
        selected = task_named(task).select(annotations)
        assert (selected.class_names, selected.records[0].labels, note in selected.notes[-1]) == ([kept], [kept], True)


def test_an_instant_with_a_time_and_a_frame_needs_one_of_them_or_both_alike(files):
    table = "video,label,time,frame\npen.mp4,hit,0.4,10\npen.mp4,hit,1.2,\npen.mp4,hit,,40\npen.mp4,hit,2,52\n"
    assert files.read("a.csv", table).instants == {"pen.mp4": [("hit", t) for t in (0.4, 1.2, 1.6, 2.08)]}
    with pytest.raises(DataError, match=r"frame 10 is at 0\.400 s, but the time is 0\.52"):
        files.read("b.csv", table.replace("0.4,", "0.52,"))


def test_none_rejects_a_row_and_is_no_class(files):
    files.add_videos("two.mp4")
    timed = files.read("a.csv", "video,start,end,label,score\npen.mp4,0,1,a,0.9\ntwo.mp4,1,2,None,0.8\n")
    assert timed.segments == {"pen.mp4": [("a", 0, 1)], "two.mp4": []}
    tagged = files.read("b.csv", "video,label\npen.mp4,a\npen.mp4,b\ntwo.mp4,none\n")
    assert [record.tags for record in tagged.records] == [("a", "b"), ()]


def test_another_word_for_unknown_may_leave_its_times_open(files):
    path = files.write("a.csv", "video,start,end,label\npen.mp4,0,1,a\npen.mp4,1.5,,Skip\n")
    assert read_annotations(path, unknown="skip").records[0].unknown == ((1.5, math.inf),)
    with pytest.raises(DataError, match="an unknown span needs a start"):
        files.read("b.csv", "video,frame,label\npen.mp4,3,a\npen.mp4,30,unknown\n")


def test_predictions_on_a_wholly_unknown_video_do_not_count(cli, files):
    truth = files.write("t.csv", "video,start,end,label\npen.mp4,0,1,a\ntwo.mp4,,,unknown\n")
    found = files.write("p.csv", "video,start,end,label,score\npen.mp4,0,1,a,0.5\ntwo.mp4,0,1,a,0.9\n")
    assert json.loads(cli("eval", truth, found, "--task", "detect", "--json").out)["average_mAP"] == 1


def test_each_data_set_may_have_its_own_folder_of_videos(files):
    files.add_videos("old/x.mp4", "new/x.mp4")
    paths = [str(files.write(f"{name}.csv", f"video,start,end,label\nx.mp4,0,1,{name}\n")) for name in ("old", "new")]
    records = DataSource(paths, videos=[path.removesuffix(".csv") for path in paths]).read().records
    assert [(record.path.parent.name, record.actions[0].label) for record in records] == [
        ("old", "old"),
        ("new", "new"),
    ]


def test_predictions_never_name_a_namesake_beside_their_file(cli, files, classifier):
    files.add_videos("new/pen.mp4")
    assert cli("predict", classifier, files.folder / "new", "--out", files.folder / "p.csv").status == 0
    assert [record.path for record in files.read("p.csv").records] == [files.folder / "new/pen.mp4"]
