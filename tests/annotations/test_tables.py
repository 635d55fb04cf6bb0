"""Headings, encodings and further columns of the plain table, and lists."""

import openpyxl
import pytest

from vidtoolbox.annotations import read_text
from vidtoolbox.annotations.base import beginning
from vidtoolbox.annotations.finder import VideoFinder
from vidtoolbox.annotations.table import SegmentTable
from vidtoolbox.errors import ConfigError, DataError

WAVE = {"pen.mp4": [("wave", 1, 11)]}


@pytest.mark.parametrize(
    "text",
    [
        "label,video,time_start,time_end\nwave,pen.mp4,1,11",
        "Video,Event,Start_time,End Time\npen,wave,1.0,11.0",
        "video,label,t_start,t_stop\npen,wave,1,11",
        "video,label,Onset (ms),Offset (ms)\npen,wave,1000,11000",
        "video,label,start_ms,duration_ms\npen,wave,1000,10000",
        ",video,label,start_timestamp,stop_timestamp\n0,pen,wave,00:00:01.00,00:00:11.00",
    ],
)
def test_other_headings_for_times(files, text):
    result = files.read("labels.csv", text)
    assert (result.segments, result.notes) == (WAVE, "")


@pytest.mark.parametrize("unit", ["min", "hours", "ms", "frames"])
def test_a_mapped_heading_that_names_another_unit_is_not_read_as_seconds(tmp_path, unit):
    table, columns = tmp_path / "a.csv", {"start": f"von ({unit})", "end": f"bis ({unit})"}
    table.write_text(f"video,label,von ({unit}),bis ({unit})\npen,wave,0.5,2")
    with pytest.raises(DataError, match=r"row 2: 0\.5 under .* would be read as seconds"):
        SegmentTable(columns=columns).read(table, VideoFinder(None))
    table.write_text(table.read_text().replace("0.5,2", "0:30,2:00"))
    assert SegmentTable(columns=columns).read(table, VideoFinder(None)).records[0].actions[0].end == 120


def test_a_cell_that_is_also_a_benchmark_s_heading_does_not_change_the_format(files):
    result = files.read("labels.csv", "video,label,start,end\npen,train_1,1,11")
    assert result.segments == {"pen.mp4": [("train_1", 1, 11)]}


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("von,bis", "1,11"),
        ("t0,t1", "1,11"),
        ("wann,dauer", "12.5,2"),
        ("start_min,end_min", "1,2"),
        ("start", "1"),
        ("wann", "0:05"),
        ("span", "1-11"),
        ("span", "0:01 - 0:11"),
    ],
)
def test_what_looks_like_times_is_asked_about(files, headings, cells):
    names = headings.split(",")
    with pytest.raises(DataError, match=f"cannot place segments with '{names[0]}'.*columns=dict.*ignore="):
        files.read("labels.csv", f"video,label,{headings}\npen,wave,{cells}\n")
    assert files.read("labels.csv", type="SegmentTable", ignore=names).records[0].label == "wave"


def test_other_numbers_leave_whole_video_labels_alone(files):
    result = files.read("labels.csv", "video,label,person,age,height,width,frame_rate,duration\npen,wave,1,30,4,8,25,2")
    assert result.records[0].label == "wave"
    assert result.notes == "The table labels whole videos: the numbers under 'duration' are not read as times."


def test_surplus_times_and_rows_get_a_note(files):
    result = files.read("labels.csv", "video,start,end,label,peak time,remark\npen,1,11,wave,4,\n,,,,,to do\n")
    assert result.segments == WAVE
    assert "'peak time'" in result.notes
    assert "left out: row 3" in result.notes


def test_an_unknown_heading_is_named_and_can_be_mapped(files):
    with pytest.raises(DataError, match=r"no label column.*'Video', 'Was', 'von', 'bis'.*columns=dict\(label="):
        files.read("labels.csv", "My study\nVideo;Was;von;bis\npen;wave;1;11\n")
    columns = dict(label="Was", start="von", end="bis")
    assert files.read("labels.csv", type="SegmentTable", columns=columns).segments == WAVE
    with pytest.raises(DataError, match="no end column"):
        files.read("labels.csv", type="SegmentTable", columns=columns | dict(end="Ende"))
    with pytest.raises(ConfigError, match="'lable'"):
        files.read("labels.csv", type="SegmentTable", columns=dict(lable="Was"))


def test_a_mapped_column_comes_before_a_known_one(files):
    files.write("labels.csv", "video,label,action,start,end,a,b\npen,x,wave,0,1,25,49\n")
    columns = dict(label="action", start_frame="a", end_frame="b")
    assert files.read("labels.csv", type="SegmentTable", columns=columns).segments == {"pen.mp4": [("wave", 1, 2)]}


@pytest.mark.parametrize("label", ["Köpfe drehen", "é", "ação", "Œuvre €", "sauté\u00d72", "løb"])
@pytest.mark.parametrize(
    ("name", "delimiter", "encoding", "named"),
    [("a.csv", ",", "cp1252", "Windows-1252"), ("a.txt", "\t", "utf-16", "UTF-16")],
)
def test_excels_encodings(files, label, name, delimiter, encoding, named):
    text = f"video,start,end,label\r\npen.mp4,5,9,{label}\r\n".replace(",", delimiter)
    result = files.read(name, text.encode(encoding))
    assert result.segments == {"pen.mp4": [(label, 5, 9)]}
    assert f"{name}: not UTF-8, and read as {named}" in result.notes


@pytest.mark.parametrize("label", ["Бегx", "Бег", "跑步", "º°", "Köpfe"])  # noqa: RUF001
@pytest.mark.parametrize("rows", [1, 200])
def test_utf8_is_never_taken_for_another_encoding(files, label, rows):
    result = files.read("a.csv", "video,label\n" + f"pen.mp4,{label}\n" * rows)
    assert (result.records[0].label, result.notes) == (label, "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_beginning_of_a_long_file_agrees_with_its_text(files, encoding):
    text = "a" + "ö" * 70000
    path = files.write("long.txt", text.encode(encoding))
    assert read_text(path) == text
    assert beginning(path)[:60000] == text[:60000]


def test_records_keep_the_columns_that_describe_whole_videos(files):
    files.add_videos("b.mp4")
    rows = ["pen,0,1,x,Ann,hen 1,", "pen,1,2,x,,hen 2,", "b,0,1,x,Bob,hen 1,lab"]
    result = files.read("a.csv", "video,start,end,label,Person ID,Animal,Room\n" + "\n".join(rows))
    assert [r.columns for r in result.records] == [{"Person ID": "Ann"}, {"Person ID": "Bob", "Room": "lab"}]
    assert "'Animal' has several values within pen.mp4" in result.notes


def test_a_path_from_another_machine_finds_its_video_but_never_anothers(files):
    files.add_videos("videos/day1/cam.mp4", "videos/day2/cam.mp4", "videos/solo.mp4")
    result = files.read("a.csv", "video,label\nD:\\study\\day2\\cam.mp4,x\n/home/me/solo.mp4,y\n")
    assert [record.name for record in result.records] == ["videos/day2/cam.mp4", "videos/solo.mp4"]
    assert "/home/me/solo.mp4 is videos/solo.mp4" in result.notes
    with pytest.raises(DataError, match="could mean"):
        files.read("a.csv", "video,label\nD:/day3/cam.mp4,x\n")
    with pytest.raises(DataError, match="would both be"):
        files.read("a.csv", "video,label\nD:/day1/solo.mp4,x\nD:/day2/solo.mp4,x\n")


@pytest.mark.parametrize(
    "text",
    ["pen.mp4 3 5", "gone.mp4 5 3", "pen 60 3 5", "pen.mp4 3,5", "frames 2 3 5", "frames 1\npen 3 5", "pen 3\npen 5"],
)
def test_several_labels_in_a_list(files, text):
    files.add_videos("frames/1.jpg", "frames/2.jpg")
    record = files.read("list.txt", text).records[-1]
    assert (record.label, record.tags) == (None, ("3", "5"))


def test_lists_of_frame_folders_have_a_count_before_the_label(files):
    files.add_videos("a/1.jpg", "a/2.jpg", "take 2/1.jpg", "take 2/2.jpg", "b.mp4/1.jpg", "b.mp4/2.jpg")
    result = files.read("list.txt", "a 2 7\ntake 2 2 8\nb.mp4 2 9\npen 60 7\n")
    assert {r.name: r.label for r in result.records} == {"a": "7", "take 2": "8", "b.mp4": "9", "pen.mp4": "7"}


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.ods", "PK", "as .xlsx or CSV"),
        ("a.boris.gz", "x", "plain .boris"),
        ("a.pfsx", "<p/>", "the .eaf"),
        ("a.json", '{"_via_settings": {}}', "VIA 3's video annotator"),
        ("a.tsv", "Subject\tBehavior\tTotal number of occurences", "aggregated events"),
    ],
)
def test_saves_that_are_not_read_name_one_that_is(files, name, content, advice):
    with pytest.raises(DataError, match=advice):
        files.read(name, content)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "video,start_frame,end_frame,label\npen,1,2,x"),
        ("groundtruth.txt", '"pen.avi" 1 2 3 4 10 20 3'),
        ("mpii.csv", "8,s08-d02-cam-002,1,9,2,cut"),
        ("a.tsv", "Media file,Total length,Behavior,Behavior type,Start (s),Stop (s)\npen,2,x,STATE,0,1"),
    ],
)
@pytest.mark.parametrize("kind", [TypeError, ValueError])
def test_a_failure_of_the_video_library_is_not_blamed_on_the_file(files, monkeypatch, name, text, kind):
    def fail(path):
        raise kind("the library changed")

    monkeypatch.setattr("vidtoolbox.annotations.finder.open_video", fail)
    monkeypatch.setattr("vidtoolbox.annotations.tools.boris.open_video", fail)
    with pytest.raises(kind, match="the library changed"):
        files.read(name, text)


def test_a_failure_of_the_excel_library_is_not_called_damage(files, monkeypatch):
    with pytest.raises(DataError, match="not a readable Excel workbook"):
        files.read("a.xlsx", "video,label")
    openpyxl.Workbook().save(files.folder / "a.xlsx")
    monkeypatch.setattr(openpyxl, "load_workbook", lambda file: None)
    with pytest.raises(TypeError, match="read_only"):
        files.read("a.xlsx")


def test_benchmarks_name_their_subjects(files):
    assert files.read("mpii.csv", "8,s08-d02-cam-002,1,9,2,cut").records[0].columns == {"subject": "8"}
    assert files.read("kth.txt", "person07_boxing_d1 frames 1-9").records[0].columns == {"subject": "07"}
