"""Tables, folders and lists as people really save them."""

import datetime
import unicodedata

import openpyxl
import pytest
from helpers import encode

from vidtoolbox.annotations import read_annotations
from vidtoolbox.annotations.summary import summarise
from vidtoolbox.errors import DataError
from vidtoolbox.splits.source import DataSource
from vidtoolbox.structures import Action, VideoRecord

HEADER = "video,start,end,label,split\n"
CLEAN = HEADER + "clips/café.mp4,0.4,1.2,high jump,train\nclips/café.mp4,1.6,2,fall,train\nb.mp4,,,,val\n"
SAME = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("0.4", "0,4").replace("1.2", "1,200"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title and empty rows": "My labels; June\n\n,,,,\n" + CLEAN.replace("train\n", "train\n,,,,\n\n"),
    "spaces": CLEAN.replace(",", " , ").replace("high jump", "high\xa0jump"),
    "clock times": CLEAN.replace("0.4", "0:00.4").replace("1.2", "0:00:01.2").replace(",2,", ",2 s,"),
    "windows paths": CLEAN.replace("clips/", "C:\\Users\\me\\clips\\"),
    "no folder or extension": CLEAN.replace("clips/", "", 1).replace(".mp4", ""),
    "decomposed accents and case": unicodedata.normalize("NFD", CLEAN).replace("b.mp4", "B.MP4"),
    "split spellings": CLEAN.replace("train", "Training").replace("val", "Validation"),
    "pasted from a chat": f"```csv\n{CLEAN}```\n",
    "header repeated": CLEAN + HEADER,
    "other headings and order": "Notes,Split,Class,End (s),Start Time,File Name\n"
    'x,train,high jump,1.2,0.4,café\n"a,\nb",train,fall,2,1.6,café\n,val,,,,b\n',
    "durations": "video,start,duration,label,split\ncafé,0.4,0.8,high jump,train\ncafé,1.6,0.4,fall,train\nb,,,,val\n",
    "frames": "video,start_frame,end_frame,label,split\ncafé,10,29,high jump,train\ncafé,40,49,fall,train\nb,,,,val\n",
}
FAULTY = {
    "b.mp4,1,soon,fall,val": "row 5: 'soon' is not a time",
    "b.mp4,-1,2,fall,val": "row 5: '-1' is not a time",
    "b.mp4,1,,fall,val": "row 5: a segment needs",
    "b.mp4,1,2,,val": "row 5: a segment needs",
    "b.mp4,1,2,fall,holdout": "row 5: the split is 'holdout'",
    "b.mp4,1,5,2,5,fall,val": "row 5: it has more cells",
    'b.mp4,1,"1,234",fall,val': "row 5: '1,234' could be thousands",
    "b.mp4,0:75,2:00,fall,val": "row 5: '0:75' has over 59",
    ",1,2,fall,val": "row 5: the video is missing",
    'b.mp4,1,2,"fall,val\nb.mp4,3,4,fall,val': "never closed",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    (folder / "clips").mkdir()
    encode(folder / "clips/café.mp4")
    encode(folder / "b.mp4", 50)
    return folder


def read(folder, text):
    (folder / "labels.csv").write_text(text, encoding="utf-8", newline="")
    return read_annotations(folder / "labels.csv")


def plain(annotations):
    return [
        (r.name, r.path, r.subset, [(a.label, round(a.start, 6), round(a.end, 6)) for a in r.actions])
        for r in annotations.records
    ]


def test_the_clean_table(folder):
    assert read(folder, CLEAN).records == [
        VideoRecord(
            "clips/café.mp4",
            folder / "clips/café.mp4",
            "train",
            None,
            (Action("high jump", 0.4, 1.2), Action("fall", 1.6, 2)),
        ),
        VideoRecord("b.mp4", folder / "b.mp4", "val"),
    ]


@pytest.mark.parametrize("variant", SAME)
def test_variants_give_the_same_records(folder, variant):
    assert plain(read(folder, SAME[variant])) == plain(read(folder, CLEAN))


@pytest.mark.parametrize("row", FAULTY)
def test_faults_name_the_file_row_and_cause(folder, row):
    with pytest.raises(DataError, match=f"labels.csv.*{FAULTY[row]}"):
        read(folder, CLEAN + row + "\n")


def test_excel_with_time_cells(folder):
    book = openpyxl.Workbook()
    for row in [
        ["Labels"],
        HEADER.strip().split(","),
        ["café", datetime.time(0, 0, 0, 400000), 1.2, "high jump", "train"],
    ]:
        book.active.append(row)
    book.active.append(["café", 1.6, 2, "fall", "train"])
    book.active.append(["b", None, None, None, "val"])
    book.save(folder / "labels.xlsx")
    assert plain(read_annotations(folder / "labels.xlsx")) == plain(read(folder, CLEAN))
    book.active["B3"].number_format = "h:mm"
    book.save(folder / "labels.xlsx")
    with pytest.raises(DataError, match=r"row 3.*hours and minutes"):
        read_annotations(folder / "labels.xlsx")


def test_an_ambiguous_name_lists_what_it_could_mean(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "x.mp4").touch()
    with pytest.raises(DataError, match=r"could mean a/x\.mp4, b/x\.mp4"):
        read(tmp_path, "video,label\nx.mp4,fall\n")
    assert not read(tmp_path, "video,label\nc/x.mp4,fall\n").records[0].path.exists()


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_class_folders_skip_what_is_not_a_video(tmp_path):
    touch(
        tmp_path,
        "train/run/a.MP4",
        "train/run/._a.MP4",
        "train/run/.DS_Store",
        "train/run/a.jpg",
        "train/run/Thumbs.db",
    )
    touch(tmp_path, "train/run/thumbnails/1.jpg", "train/run/thumbnails/2.jpg", "__MACOSX/train/run/a.mp4")
    touch(tmp_path, "Validation/sit/b.MOV", "Validation/sit/frames/1.jpg", "Validation/sit/frames/2.jpg", "stray.mp4")
    annotations = read_annotations(tmp_path)
    assert [(r.name, r.subset, r.label) for r in annotations.records] == [
        ("Validation/sit/b.MOV", "val", "sit"),
        ("Validation/sit/frames", "val", "sit"),
        ("train/run/a.MP4", "train", "run"),
    ]
    assert "stray.mp4" in annotations.notes[0]


def test_a_folder_that_could_be_two_data_sets_is_an_error(tmp_path):
    touch(tmp_path, "run/a.mp4", "sit/b.mp4")
    (tmp_path / "train_list.txt").write_text("run/a.mp4 0\n")
    with pytest.raises(DataError, match="ClassFolders or as VideoList"):
        read_annotations(tmp_path)


def test_a_class_may_be_called_train(tmp_path):
    touch(tmp_path, "train/a.mp4", "bus/b.mp4")
    assert read_annotations(tmp_path).class_names == ["bus", "train"]


def test_path_label_lists(tmp_path):
    touch(tmp_path, "videos/walk/a b.mp4", "videos/run/c.mp4", "videos/run/d.mp4")
    (tmp_path / "my_train_list.txt").write_text("walk/a b.mp4 0\r\nrun/c.mp4 1\r\n")
    (tmp_path / "my_val_list.txt").write_text("run/d.mp4 1\n")
    annotations = read_annotations(tmp_path / "my_train_list.txt")
    assert annotations.class_names == ["walk", "run"]
    assert [(r.subset, r.label, r.path.exists()) for r in annotations.records] == [
        ("train", "walk", True),
        ("train", "run", True),
        ("val", "run", True),
    ]


def test_missing_data_says_what_was_expected_and_where_to_get_it(tmp_path):
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(DataError, match=r"SVW\.csv.*cvlab"):
            DataSource(str(path), dict(type="SVW")).read()


@pytest.mark.parametrize(
    ("labels", "verdicts"),
    [(["run", "Wet", "run, wet"], [True]), (["run", "run;wet"], [False]), (["run, fast", "run, slow"], [])],
)
def test_several_labels_in_one_cell_do_not_become_a_class_unnoticed(tmp_path, labels, verdicts):
    rows = [f'{number}.mp4,"{label}"' for number, label in enumerate(labels)]
    problems = summarise(read(tmp_path, "video,label\n" + "\n".join(rows)))["problems"]
    assert [problem["is_error"] for problem in problems if problem["kind"] == "joined labels"] == verdicts


def test_check_lists_every_fault_in_one_pass(tmp_path):
    encode(tmp_path / "a.mp4")
    (tmp_path / "copy.mp4").write_bytes((tmp_path / "a.mp4").read_bytes())
    (tmp_path / "bad.mp4").write_text("no")
    rows = ["a,2,1,fall,train", "a,0,1,fall,train", "a,0,1,fall,train", "a,9,10,Fall,train", "a,2,5,fall,train"]
    rows += ["copy,0,1,fall,val", "bad,,,,val", "gone,,,,val"]
    kinds = {problem["kind"] for problem in summarise(read(tmp_path, HEADER + "\n".join(rows)))["problems"]}
    assert kinds == {
        *("reversed", "duplicate", "out of range", "overhang", "similar labels"),
        *("absent class", "leak", "unreadable", "missing"),
    }
