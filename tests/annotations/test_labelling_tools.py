import json

import pytest
from helpers import encode, shared

from vidtoolbox import testing
from vidtoolbox.annotations import read_annotations
from vidtoolbox.errors import DataError
from vidtoolbox.structures import Action


def sample(name):
    return shared(f"reference/annotations/tools/{name}")


def spans(record):
    return [(action.label, round(action.start, 3), round(action.end, 3)) for action in record.actions]


def test_label_studio_webhook():
    (record,) = testing.check_format(
        dict(type="LabelStudio"), sample("label_studio/timeline_webhook_payload.json")
    ).records
    assert (record.name, spans(record)) == (
        "tests/opossum_snow_short.mp4",
        [("Car", 0, 0.4), ("croquet_ball", 0.16, 0.6)],
    )


def test_label_studio_export_needs_its_frame_rate_and_skips_unlabelled_tasks(tmp_path):
    region = {"type": "timelinelabels", "value": {"ranges": [{"start": 25, "end": 48}], "timelinelabels": ["jump"]}}
    tasks = [
        {"data": {"video": "/data/upload/3/0a1b2c3d-my%20clip.mp4"}, "annotations": [{"result": [region]}]},
        {"data": {"video": "b.mp4"}, "annotations": [{"result": []}]},
        {"data": {"video": "c.mp4"}, "annotations": [], "predictions": [{"result": [region]}]},
    ]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    with pytest.raises(DataError, match="frame rate"):
        read_annotations(tmp_path / "export.json")
    annotations = read_annotations(tmp_path / "export.json", dict(type="LabelStudio", fps=24))
    assert {r.name: r.actions for r in annotations.records} == {"my clip.mp4": (Action("jump", 1, 2),), "b.mp4": ()}
    assert "c.mp4" in annotations.notes[0]


@pytest.mark.parametrize("name", ["demo_project.json", "demo_temporal_segments.csv", "demo_via3.csv"])
def test_via3(name):
    annotations = read_annotations(sample(f"via3/{name}"))
    first, second = annotations.records
    assert (first.name, spans(first)[:2], len(first.actions)) == (
        "Alioli.mp4",
        [("1. break egg", 2, 6.5), ("2. pour liquid", 9, 20)],
        5,
    )
    assert spans(second)[-1] == ("3. Roast Bread", 24, 27)
    assert annotations.notes[0].startswith("5 regions")


def test_boris_times_run_on_through_the_media_files(tmp_path):
    table = sample("boris/aggregated_events.tsv")
    with pytest.raises(DataError, match="each file's length is needed"):
        read_annotations(table)
    encode(tmp_path / "video_test_25fps_180s.mp4", 3, ticks=[0, 1, 4499], options={"bf": "0"})
    annotations = read_annotations(table, videos=tmp_path)
    first, second = annotations.records
    assert spans(first) == [("s", 1.8, 8.125), ("s", 10.25, 23.35), ("s", 26.775, 31.475)]
    assert (spans(second)[0], len(second.actions)) == (("s", 47.765, 73.49), 7)
    assert len(first.instants) + len(second.instants) == 8


def test_elan():
    path = sample("elan/sample_2.8.eaf")
    everything = testing.check_format(dict(type="ELAN"), path)
    left_out = sum(int(note.split()[0]) for note in everything.notes if note[0].isdigit())
    assert len(everything.records[0].actions) + left_out == path.read_text().count("<ANNOTATION>")
    with pytest.raises(DataError, match="no annotations in a tier 'txet'"):
        read_annotations(path, dict(type="ELAN", tiers=["txet"]))


EAF = """<ANNOTATION_DOCUMENT>
<HEADER><MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/my clip.mp4" TIME_ORIGIN="500"/></HEADER>
<TIME_ORDER>
  <TIME_SLOT TIME_SLOT_ID="1" TIME_VALUE="1000"/><TIME_SLOT TIME_SLOT_ID="2" TIME_VALUE="2500"/>
  <TIME_SLOT TIME_SLOT_ID="3"/>
</TIME_ORDER>
<TIER TIER_ID="unit">
  <ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a" TIME_SLOT_REF1="1" TIME_SLOT_REF2="2"/></ANNOTATION>
  <ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="b" TIME_SLOT_REF1="2" TIME_SLOT_REF2="3">
    <ANNOTATION_VALUE>untimed</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>
</TIER>
<TIER TIER_ID="kind">
  <ANNOTATION><REF_ANNOTATION ANNOTATION_ID="c" ANNOTATION_REF="a">
    <ANNOTATION_VALUE>wave</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>
</TIER>
</ANNOTATION_DOCUMENT>"""


def test_elan_references_origins_and_missing_times(tmp_path):
    (tmp_path / "a.eaf").write_text(EAF)
    annotations = read_annotations(tmp_path)
    assert [(r.name, spans(r)) for r in annotations.records] == [("my clip.mp4", [("wave", 1.5, 3)])]
    assert len(annotations.notes) == 2
