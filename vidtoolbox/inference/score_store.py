"""Raw network scores on disk, so that post-processing can be retuned without running the network again."""

import zipfile
from pathlib import Path

import numpy as np

from vidtoolbox.ops import to_numpy
from vidtoolbox.regions import file_of
from vidtoolbox.runtime.files import replacing
from vidtoolbox.structures import Segments
from vidtoolbox.video.cache import fingerprint


class ScoreStore:
    """An `.npz` file for each video in `folder`. `network` is anything whose change makes the scores stale."""

    def __init__(self, folder: Path, network: object) -> None:
        self.folder, self.network = folder, network

    def load(self, video: str | Path) -> tuple[dict[str, np.ndarray], np.ndarray] | None:
        try:
            with np.load(self._path(video)) as file:
                fields = dict(file)
            return fields, fields.pop("frame_edges")
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None

    def save(self, video: str | Path, raw: Segments, edges: np.ndarray) -> None:
        if Path(file_of(video)).exists():  # a URL may change unseen
            with replacing(self._path(video)) as scratch, scratch.open("wb") as file:
                arrays = {name: to_numpy(values) for name, values in raw.fields.items()}
                np.savez(file, frame_edges=edges, **arrays)  # type: ignore[arg-type]

    def _path(self, video: str | Path) -> Path:
        return self.folder / f"{Path(video).stem[:50]}-{fingerprint(Path(video), self.network)[:16]}.npz"
