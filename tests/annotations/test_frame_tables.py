"""A row for each frame. At 25 fps a frame lasts 0.04 s."""

import pytest

from vidtoolbox.errors import DataError

GROOM = ",background,groom\n0,1,0\n1,0,1\n2,0,1\n" + "".join(f"{frame},1,0\n" for frame in range(3, 60))
SEGMENTS = [("groom", 0.04, 0.12)]


@pytest.mark.parametrize("name", ["pen.csv", "pen_labels.csv", "pen_per_frame.csv"])
def test_a_table_is_named_after_its_video(files, name):
    result = files.read(name, GROOM)
    assert (result.segments, result.records[0].ambiguous, result.notes) == ({"pen.mp4": SEGMENTS}, (), "")


def test_another_videos_table_is_not_taken_for_this_ones(files):
    with pytest.raises(DataError, match="pen_2"):
        files.read("pen_2_labels.csv", GROOM)
    with pytest.raises(DataError, match="counts 100 frames"):
        files.read("pen.csv", GROOM + "99,1,0\n")


def test_unlabelled_frames_are_not_background(files):
    result = files.read("pen.csv", "frame,groom,rear\n0,1,1\n1,-1,-1\n2,0,1\n")
    assert result.segments == {"pen.mp4": [("groom", 0, 0.04), ("rear", 0, 0.04), ("rear", 0.08, 0.12)]}
    assert sum(result.records[0].unknown, ()) == pytest.approx((0.04, 0.08, 0.12, 2.4))
    assert "neither train nor count" in result.notes


def test_frames_counted_from_one(files):
    assert "first_frame=1" in files.read("pen.csv", "frame,groom\n1,0\n2,1\n3,1\n").notes
    assert files.read("pen.csv", type="FrameTable", first_frame=1).segments == {"pen.mp4": SEGMENTS}


def test_a_deepethogram_folder(files):
    for name in ("a", "b"):
        files.add_videos(f"DATA/{name}/{name}.mp4")
        files.write(f"DATA/{name}/{name}_labels.csv", GROOM)
    files.write("DATA/a/a_predictions.csv", GROOM)
    result = files.read("DATA")
    assert result.segments == {"a/a.mp4": SEGMENTS, "b/b.mp4": SEGMENTS}
    assert "a/a_predictions.csv" in result.notes


def test_a_simba_project(files):
    files.add_videos("videos/cage.mp4")
    rows = "".join(f"{frame},1,{frame}.5,0,{int(frame in (1, 2))},0\n" for frame in range(60))
    files.write("csv/targets_inserted/cage.csv", ",Nose_p,Nose_x,Low_prob_detections_0.1,groom,rear\n" + rows)
    result = files.read("csv/targets_inserted")
    assert result.segments == {"cage.mp4": SEGMENTS}
    assert "groom, rear are taken for the classes" in result.notes
    assert files.read("csv/targets_inserted", type="FrameTable", classes="rear").segments == {"cage.mp4": []}


def test_a_typo_does_not_make_a_class_vanish(files):
    with pytest.raises(DataError, match="row 4: '11' under 'groom'"):
        files.read("pen.csv", GROOM.replace("2,0,1", "2,0,11", 1))
