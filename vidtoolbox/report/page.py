"""Putting data into the page, and taking it out again. Its script writes users' text as text, never as markup."""

import base64
import json
import re
from collections.abc import Mapping
from pathlib import Path
from string import Template
from typing import Any

from vidtoolbox.errors import DataError

PAGE_VERSION = 2

_HERE = Path(__file__).parent
_DATA = re.compile(r'<script id="data" type="application/json">(.*?)</script>', re.DOTALL)


def render_page(data: Mapping[str, Any]) -> str:
    """A page on the disk cannot import files, so each module is a data URL under its name."""
    modules = {
        path.stem: f"data:text/javascript;base64,{base64.b64encode(path.read_bytes()).decode()}"
        for path in sorted(_HERE.glob("script/*.js"))
    }
    return Template((_HERE / "page.html").read_text(encoding="utf-8")).substitute(
        style=(_HERE / "page.css").read_text(encoding="utf-8"),
        modules=json.dumps({"imports": modules}),
        data=json.dumps({**data, "version": PAGE_VERSION}, separators=(",", ":")).replace("<", "\\u003c"),
    )


def read_page(path: Path) -> dict[str, Any]:
    try:
        data = json.loads(_DATA.findall(path.read_text(encoding="utf-8"))[0])
        if data["version"] == PAGE_VERSION and all(isinstance(video["source"], str) for video in data["videos"]):
            return data
    except (IndexError, KeyError, TypeError, ValueError):
        pass
    raise DataError(f"{path} is not a page of this version's `report`, `predict` or `search`. Write it again.")
