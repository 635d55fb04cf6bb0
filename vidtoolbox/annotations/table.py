"""The plain table: video,start,end,label and optionally split."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from vidtoolbox.annotations.base import AnnotationFormat, files_in, subset_named
from vidtoolbox.annotations.cells import (
    TABLE_SUFFIXES,
    MissingColumns,
    Table,
    has_header,
    heading,
    load_table,
)
from vidtoolbox.annotations.collect import RecordCollector
from vidtoolbox.annotations.finder import VideoFinder
from vidtoolbox.annotations.table_rows import add_labels, name_regions
from vidtoolbox.annotations.time_columns import TIME_COLUMNS, RowTimes, review_unused_times
from vidtoolbox.errors import DataError, require, require_choice, some
from vidtoolbox.registry import FORMATS
from vidtoolbox.structures import Annotations

COLUMNS = {
    "video": "video videoname videofile videopath videoid file filename filepath path clip".split(),
    "label": "label class action classname activity category behavior behaviour event annotation state".split(),
    **TIME_COLUMNS,
    "split": ["split", "subset", "set"],
}
_REQUIRED = ("video", "label")


@FORMATS.register_module()
class SegmentTable(AnnotationFormat):
    """A CSV, TSV or Excel table of segments, instants, frames or whole videos. Frame columns count from `first_frame`.

    `columns` gives headings that are not known, as in dict(label="Tag"). `ignore` lists headings not to be read.
    """

    layout = "a table with the columns video,start,end,label and optionally split"
    general = True

    def __init__(
        self, first_frame: int = 0, columns: Mapping[str, str] | None = None, ignore: Sequence[str] | str = ()
    ) -> None:
        require(
            columns is None or isinstance(columns, Mapping), f'columns is given as dict(label="Tag"), not {columns!r}.'
        )
        self.first_frame = first_frame
        self.columns = {column: str(typed) for column, typed in (columns or {}).items()}
        self.ignored = {heading(str(typed)) for typed in ([ignore] if isinstance(ignore, str) else ignore)}
        for column in self.columns:
            require_choice("A key of columns", column, COLUMNS)

    @classmethod
    def recognises(cls, path: Path) -> bool:
        if path.is_dir():
            return bool(_tables_in(path, COLUMNS))
        return has_header(path, COLUMNS, _REQUIRED)

    def read(self, path: Path, videos: VideoFinder) -> Annotations:
        if path.is_dir():
            tables = _tables_in(path, self._headings())
            if len(tables) != 1:
                raise DataError(f"{path} holds {len(tables)} tables of videos. Name the file that you mean.")
            path = tables[0]
        table = self._load(path)
        name_regions(path, table)
        times = RowTimes(table, self.first_frame, preferred=self.columns)
        notes = review_unused_times(path, table, times.columns)
        collector = RecordCollector(path, videos)
        for (where, cells), others in zip(table.rows, table.others):
            _add_video(collector, path, where, cells)
            collector.add_columns(cells["video"], others)
        add_labels(collector, path, table, times, self.unknown_labels)
        if table.skipped:
            notes.append(f"{path.name}: rows with no video, label or time are left out: {some(table.skipped)}.")
        return Annotations(collector.records(), notes=notes + collector.column_notes())

    def _headings(self) -> dict[str, list[str]]:
        chosen = {column: [heading(typed)] for column, typed in self.columns.items()}
        taken = self.ignored.union(*chosen.values())
        return {column: [name for name in names if name not in taken] for column, names in COLUMNS.items()} | chosen

    def _load(self, path: Path) -> Table:
        try:
            table = load_table(path, self._headings(), dict.fromkeys([*_REQUIRED, *self.columns]))
        except MissingColumns as error:
            mapping = ", ".join(f'{column}="HEADING"' for column in error.missing)
            raise DataError(
                f"{error} Rename one, or say which it is: --format 'dict(type=SegmentTable, columns=dict({mapping}))'."
            ) from None
        table.others = [
            {typed: cell for typed, cell in cells.items() if heading(typed) not in self.ignored}
            for cells in table.others
        ]
        return table


def _tables_in(folder: Path, columns: Mapping[str, list[str]]) -> list[Path]:
    """A folder's tables of labels. One with scores holds predictions."""
    return [
        file
        for file in files_in(folder, TABLE_SUFFIXES)
        if has_header(file, columns, _REQUIRED)
        and not has_header(file, {**columns, "score": ["score"]}, [*_REQUIRED, "score"])
    ]


def _add_video(collector: RecordCollector, path: Path, where: str, cells: dict[str, str]) -> None:
    video, split = cells["video"], cells.get("split", "")
    if not video:
        raise DataError(f"{path}, {where}: the video is missing; name it on every row.")
    if split and not subset_named(split):
        raise DataError(f"{path}, {where}: the split is {split!r}; write train, val or test.")
    collector.add_video(video, where, subset_named(split))
