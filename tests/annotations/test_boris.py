import csv
import io
import json

import openpyxl
import pytest

from vidtoolbox.errors import DataError

PREEN = {"pen.mp4": [("preen", 5, 9)]}
STATE = {
    "Observation id": "day1",
    "Observation type": "Media file",
    "Source": "player #1:pen.mp4",
    "Time offset (s)": "0",
    "Media duration (s)": "60.000",
    "FPS (frame/s)": "25.000",
    "Weather": "rain",
    "Subject": "Hühner",
    "Behavior": "preen",
    "Behavioral category": "care",
    "Behavior type": "STATE",
    "Start (s)": "5.000",
    "Stop (s)": "9.000",
    "Media file name": "pen.mp4",
}


def table(*rows, delimiter=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def mark(kind, time, subject="hen"):
    shared = {key: cell for key, cell in STATE.items() if key not in ("Start (s)", "Stop (s)")}
    return shared | {"Subject": subject, "Behavior type": kind, "Time": time}


def project(**observations):
    behaviors = {"0": {"code": "preen", "type": "State event"}, "1": {"code": "peck", "type": "Point event"}}
    return json.dumps({"behaviors_conf": behaviors, "observations": observations})


def observed(*times, **more):
    events = [[time, "hen", "preen", "", ""] for time in times]
    return {"type": "MEDIA", "file": {"1": ["pen.mp4"], "2": []}, "events": events, **more}


@pytest.mark.parametrize("offset", [0, 20, -7.5])
def test_the_time_offset_is_taken_off(files, offset):
    row = STATE | {"Time offset (s)": offset, "Start (s)": 5 + offset, "Stop (s)": 9 + offset}
    assert files.read("a.csv", table(row)).segments == PREEN
    content = project(day1=observed(5 + offset, 9 + offset, **{"time offset": offset}))
    assert files.read("a.boris", content).segments == PREEN


def test_two_cameras(files):
    row = STATE | {"Source": "player #1:pen.mp4|player #2:side.mp4", "Media duration (s)": "60.000|60.000"}
    result = files.read("a.csv", table(row))
    assert result.segments == PREEN
    assert "left out: side.mp4" in result.notes


def test_an_offset_state_runs_on_into_the_first_cameras_next_file(files):
    row = STATE | {
        "Source": "player #1:a.mp4;b.mp4;c.mp4|player #2:side.mp4",
        "Media duration (s)": "7.000;10.000;5.000|22.000",
        "Time offset (s)": "100",
        "Start (s)": "105",
        "Stop (s)": "109",
        "Media file name": "Not found",
    }
    segments = files.read("a.csv", table(row)).segments
    assert segments == {"a.mp4": [("preen", 5, 7)], "b.mp4": [("preen", 0, 2)], "c.mp4": []}


def test_a_full_path_from_another_machine(files):
    files.add_videos("study/videos/yard.mp4")
    row = STATE | {"Source": "player #1:D:/Rec/yard.mp4", "Media file name": "D:/Rec/yard.mp4"}
    assert files.read("study/a.csv", table(row)).segments == {"videos/yard.mp4": PREEN["pen.mp4"]}
    assert files.read("study").segments == {"videos/yard.mp4": PREEN["pen.mp4"]}


def test_saved_again_by_excel_with_its_subject_and_variables(files):
    row = STATE | {"Start (s)": "5,5", "Stop (s)": "9"}
    result = files.read("a.csv", table(row, delimiter=";").encode("cp1252"))
    assert result.segments == {"pen.mp4": [("preen", 5.5, 9)]}
    assert result.records[0].columns == {"Weather": "rain", "Subject": "Hühner"}


def test_live_observations_are_left_out(files):
    live = STATE | {"Observation id": "field", "Observation type": "Live observation", "Source": "NA"}
    result = files.read("a.csv", table(STATE, live | {"Media file name": "NA"}))
    assert result.segments == PREEN
    assert "live or of pictures, and are left out: field" in result.notes


def test_tabular_events_are_paired_for_each_subject(files):
    rows = [mark("START", 5), mark("START", 6, "cock"), mark("POINT", 7), mark("STOP", 9), mark("STOP", 12, "cock")]
    result = files.read("a.csv", table(*rows))
    assert result.segments == {"pen.mp4": [("preen", 5, 9), ("preen", 6, 12)]}
    assert (result.instants, "'Subject' has several" in result.notes) == ({"pen.mp4": [("preen", 7)]}, True)


def test_an_unpaired_state_is_an_error_since_it_shifts_the_later_ones(files):
    with pytest.raises(DataError, match=r"lack a start or a stop: preen \(row 2\)"):
        files.read("a.csv", table(mark("START", 1), mark("START", 5), mark("STOP", 9)))
    with pytest.raises(DataError, match=r"lack a start or a stop: preen \(observation 'day1', event 3\)"):
        files.read("a.boris", project(day1=observed(1, 5, 9)))


def test_an_offset_that_was_lost_is_not_taken_for_zero(files):
    with pytest.raises(DataError, match="row 2: expected a time offset"):
        files.read("a.csv", table(STATE | {"Time offset (s)": "n/a"}))


def test_tabular_events_of_version_7(files):
    lines = [
        "Observation id,day1",
        "Player #1,pen.mp4",
        "Time offset (s),20.0",
        "variable,value",
        "Weather,rain",
        "Time,Media file path,Total length,Subject,Behavior,Status",
        "25.000,pen.mp4,2.4,,preen,START",
        "29.000,pen.mp4,2.4,,preen,STOP",
    ]
    result = files.read("a.csv", "\n".join(lines))
    assert (result.segments, result.records[0].columns) == (PREEN, {"Weather": "rain"})


def test_a_workbook_with_a_sheet_for_each_observation(files):
    book = openpyxl.Workbook()
    for video in ("pen.mp4", "b.mp4"):
        sheet = book.create_sheet()
        row = STATE | {"Source": f"player #1:{video}", "Media file name": video}
        sheet.append(list(row))
        sheet.append(list(row.values()))
    book.save(files.folder / "a.xlsx")
    assert files.read("a.xlsx").segments == PREEN | {"b.mp4": PREEN["pen.mp4"]}


def test_a_project(files):
    day1 = observed(5, 9, independent_variables={"Weather": "rain"})
    day1["events"].insert(1, [6, "hen", "peck", "", "", 150])
    uncoded = observed(file={"1": ["b.mp4"]})
    result = files.read("a.boris", project(day1=day1, day2=uncoded, field={"type": "LIVE", "file": [], "events": []}))
    assert (result.segments, result.records[0].columns) == (PREEN, {"Weather": "rain", "Subject": "hen"})
    assert result.instants == {"pen.mp4": [("peck", 6)]}
    for note in ("no events, and are left out: day2", "left out: field"):
        assert note in result.notes


def test_times_that_are_dates_need_the_project(files):
    recorded = 1_700_000_000
    details = {"media_creation_date_as_offset": True, "media_info": {"media_creation_time": {"pen.mp4": recorded}}}
    assert files.read("a.boris", project(day1=observed(recorded + 5, recorded + 9, **details))).segments == PREEN
    with pytest.raises(DataError, match=r"Give the \.boris project"):
        files.read("a.csv", table(STATE | {"Start (s)": recorded + 5, "Stop (s)": recorded + 9}))
