"""The annotations of Charades (Sigurdsson, Varol, Wang, Farhadi, Laptev and Gupta, 2016)."""

from pathlib import Path

from vidtoolbox.annotations import (
    AnnotationFormat,
    VideoFinder,
    finite,
    has_header,
    numbered_lines,
    parsing,
    read_table,
)
from vidtoolbox.errors import DataError
from vidtoolbox.registry import FORMATS
from vidtoolbox.structures import Action, Annotations, VideoRecord

_COLUMNS = {"id": ["id"], "actions": ["actions"], "scene": ["scene"]}


@FORMATS.register_module()
class Charades(AnnotationFormat):
    """Charades' CSV files, whose `actions` cells look like "c092 11.90 21.20;c147 0.00 12.60"."""

    layout = "Charades_v1_train.csv, Charades_v1_test.csv and Charades_v1_classes.txt, with the videos below them"
    source = "https://prior.allenai.org/projects/charades"

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return any(has_header(file, _COLUMNS, _COLUMNS) for file in _tables(path))

    def read(self, path: Path, videos: VideoFinder) -> Annotations:
        tables = _tables(path)
        if not tables:
            raise DataError(f"{path} does not hold Charades. Expected {self.layout}.")
        names = _class_names(tables[0].with_name("Charades_v1_classes.txt"))
        records = []
        for table in tables:
            subset = next((name for name in ("train", "test") if table.stem.endswith(name)), None)
            for where, cells in read_table(table, _COLUMNS, _COLUMNS):
                with parsing(table, where, "actions such as c092 11.90 21.20, with classes from the class list"):
                    listed = (entry.split() for entry in cells["actions"].split(";") if entry.strip())
                    actions = tuple(
                        Action(names[code] if names else code, finite(start), finite(end), where)
                        for code, start, end in listed
                    )
                records.append(VideoRecord(cells["id"], videos.find(cells["id"]), subset, actions=actions))
        return Annotations(records, list(names.values()), published=True)


def _tables(path: Path) -> list[Path]:
    """A folder's tables; or a table, with the test table beside it if it is the training one."""
    if path.is_dir():
        return [file for folder in ("", "*/") for file in sorted(path.glob(f"{folder}Charades_v1_t*.csv"))]
    test = path.with_name(path.name.replace("train", "test"))
    return [path, test] if test != path and test.is_file() else [path]


def _class_names(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    return {code: name.strip() for code, _, name in (line.partition(" ") for _, line in numbered_lines(path))}
