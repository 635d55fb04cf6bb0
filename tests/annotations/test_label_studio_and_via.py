import json

import pytest

from vidtoolbox.errors import DataError

RANGE = {"ranges": [{"start": 25, "end": 72}], "timelinelabels": ["wave"]}
WAVE = [("wave", 1, 3)]


def export(address, *values):
    regions = [{"type": "timelinelabels", "value": value} for value in values]
    return json.dumps([{"data": {"video": address}, "annotations": [{"result": regions}]}])


def test_json_min(files):
    rows = [
        {"id": 1, "video": "/data/upload/1/0a1b2c3d-pen.mp4", "acts": [RANGE], "annotation_id": 1},
        {"id": 2, "video": "quiet.mp4", "annotation_id": 2},
        {"id": 3, "video": "unlabelled.mp4"},
    ]
    with pytest.raises(DataError, match="fps=24"):
        files.read("a.json", json.dumps(rows))
    result = files.read("a.json", type="LabelStudio", fps=24)
    assert result.segments == {"pen.mp4": WAVE, "quiet.mp4": []}
    assert "unlabelled.mp4" in result.notes


def test_a_region_without_ranges_is_left_out_and_tells_the_frame_rate(files):
    box = {"framesCount": 1440, "duration": 60, "sequence": [], "timelinelabels": ["wave"]}
    result = files.read("a.json", export("pen.mp4", RANGE, box))
    assert result.segments == {"pen.mp4": WAVE}
    assert "1 regions" in result.notes


@pytest.mark.parametrize(
    ("address", "video"),
    [
        ("/data/upload/3/1a2b3c4d-my_clip_1.mp4", "clips/my clip (1).mp4"),
        ("/data/local-files/?d=folder/my%20clip.mp4", "my clip.mp4"),
        ("/data/local-files/?d=folder/clip.mp4", "folder/clip.mp4"),
        ("/data/local-files/?d=folder/clip.mp4", "renamed/clip.mp4"),
        ("/data/local-files/?d=clip.mp4", "folder/clip.mp4"),
        ("s3://bucket/raw/clip.mp4", "videos/clip.mp4"),
    ],
)
def test_addresses_find_their_videos(files, address, video):
    files.add_videos(video)
    assert files.read("a.json", export(address, RANGE), type="LabelStudio", fps=24).segments == {video: WAVE}


def test_an_upload_that_could_be_two_videos_is_an_error(files):
    files.add_videos("a (1).mp4", "a 1.mp4")
    with pytest.raises(DataError, match=r"could be a \(1\)\.mp4, a 1\.mp4|could be a 1\.mp4, a \(1\)\.mp4"):
        files.read("a.json", export("/data/upload/3/1a2b3c4d-a_1.mp4", RANGE), type="LabelStudio", fps=24)


def test_other_saves_of_label_studio_name_what_to_use(files):
    cell = json.dumps([RANGE]).replace('"', '""')
    with pytest.raises(DataError, match="Export the project as JSON"):
        files.read("a.csv", f'annotation_id,annotator,video,label\n1,1,pen.mp4,"{cell}"\n')
    with pytest.raises(DataError, match="TimelineLabels"):
        files.read("a.json", export("pen.mp4", {"labels": ["hand"], "sequence": []}))


def test_choices_label_whole_videos(files):
    assert files.read("a.json", export("pen.mp4", {"choices": ["wave"]})).records[0].label == "wave"
    assert files.read("a.json", export("pen.mp4", {"choices": ["wave", "sit"]})).records[0].tags == ("sit", "wave")


def test_a_via_project_that_states_no_version(files):
    project = {
        "project": {"pid": "x", "vid_list": ["1"]},
        "attribute": {"1": {"aname": "act", "options": {"2": "preen"}}},
        "file": {"1": {"fname": "pen.mp4"}},
        "metadata": {"k": {"vid": "1", "z": [5, 9], "av": {"1": "2"}}},
        "view": {"1": {"fid_list": ["1"]}},
    }
    assert files.read("a.json", json.dumps(project)).segments == {"pen.mp4": [("preen", 5, 9)]}


@pytest.mark.parametrize(("label", "is_noted"), [("2", True), ("preen", False)])
def test_option_ids_in_vias_csv_get_a_note(files, label, is_noted):
    header = "# CSV_HEADER = metadata_id,file_list,temporal_segment_start,temporal_segment_end,metadata\n"
    result = files.read("a.csv", header + f'k,"[""pen.mp4""]",5,9,"{{""act"":""{label}""}}"\n')
    assert ("option ids" in result.notes) == is_noted
