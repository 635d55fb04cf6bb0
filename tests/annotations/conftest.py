from functools import cached_property

import pytest
from helpers import encode

from vidtoolbox.annotations import read_annotations


class Workspace:
    """A folder in which a test writes annotation files, beside a `pen.mp4` of 60 frames at 25 fps."""

    def __init__(self, folder, video):
        self.folder, self._video = folder, video
        self.add_videos("pen.mp4")

    def add_videos(self, *names):
        for name in names:
            self.write(name, self._video)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name, content=None, **format):
        path = self.folder / name if content is None else self.write(name, content)
        return Result(read_annotations(path, format or None))


class Result:
    def __init__(self, annotations):
        self.records, self.notes = annotations.records, " ".join(annotations.notes)

    @cached_property
    def segments(self):
        return {r.name: [(a.label, round(a.start, 6), round(a.end, 6)) for a in r.actions] for r in self.records}

    @cached_property
    def instants(self):
        return {r.name: [(a.label, round(a.start, 6)) for a in r.instants] for r in self.records}


@pytest.fixture(scope="session")
def video_bytes(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("video") / "pen.mp4").read_bytes()


@pytest.fixture
def files(tmp_path, video_bytes):
    return Workspace(tmp_path, video_bytes)
