"""Serving one page with its videos, on this machine alone."""

import secrets
import socket
import tempfile
import threading
import zlib
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from vidtoolbox.annotations.finder import VideoFinder
from vidtoolbox.errors import DataError, VideoError, VidtoolboxError
from vidtoolbox.regions import Region, with_region
from vidtoolbox.report.page import read_page, render_page
from vidtoolbox.video import open_video
from vidtoolbox.video.base import is_url
from vidtoolbox.video.writing import write_video

HOST = "127.0.0.1"

_MOST_SECONDS, _MOST_SIDE, _MOST_FPS = 30.0, 480, 60
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data:; "
    "media-src 'self' blob: http: https:; connect-src 'self'; frame-ancestors 'none'"
)


class PageServer:
    """The page is drawn anew from its data, so a stranger's page runs no script of its own. Only videos are served."""

    def __init__(self, page: Path, videos: Path | None = None) -> None:
        self.page, self.data, self._finder = page, read_page(page), VideoFinder(videos) if videos else None
        self.token = secrets.token_urlsafe(16)
        self._converted, self._converting = lru_cache(16)(self._convert), threading.Lock()

    def missing_videos(self) -> list[str]:
        """Where the page expects each file that cannot be found."""
        missing = []
        for number, entry in enumerate(self.data["videos"]):
            try:
                self._path(number)
            except DataError:
                missing += [] if is_url(entry["source"]) else [unquote(entry["source"])]
        return missing

    def app(self) -> Starlette:
        routes = [
            Route(f"/{self.token}/", self._whole_page),
            Route(f"/{self.token}/video/{{number:int}}", self._file),
            Route(f"/{self.token}/clip/{{number:int}}", self._clip),
        ]
        return Starlette(
            routes=routes,
            middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])],
            exception_handlers={VidtoolboxError: lambda _request, error: PlainTextResponse(_as_text(error), 404)},
        )

    def serve(self, port: int | None, on_start: Callable[[str], object]) -> None:
        """Until Ctrl-C. A browser keeps a page's marks by its port, so each page has a usual one."""
        try:
            listener = socket.create_server((HOST, self._usual_port() if port is None else port))
        except OSError:
            if port is not None:
                raise
            listener = socket.create_server((HOST, 0))
        with listener:
            on_start(f"http://{HOST}:{listener.getsockname()[1]}/{self.token}/")
            config = uvicorn.Config(self.app(), log_level="error", lifespan="off", timeout_graceful_shutdown=1)
            uvicorn.Server(config).run([listener])

    def _usual_port(self) -> int:
        return 20000 + zlib.crc32(str(self.data.get("id")).encode()) % 10000

    def _whole_page(self, _request: Request) -> Response:
        return HTMLResponse(render_page(self.data | {"is_served": True}), headers={"Content-Security-Policy": _POLICY})

    def _file(self, request: Request) -> Response:
        path = self._path(request.path_params["number"])
        open_video(path).close()
        if path.is_dir() or path.suffix == ".npy":
            raise VideoError(f"{path} is not a video file.")
        return FileResponse(path, headers={"Content-Security-Policy": "sandbox"})

    def _clip(self, request: Request) -> Response:
        try:
            start, end = (float(request.query_params[name]) for name in ("start", "end"))
        except (KeyError, ValueError):
            start = end = -1.0
        if not 0 <= start < end <= start + _MOST_SECONDS + 1e-3:
            return PlainTextResponse(f"A clip needs a start, and an end up to {_MOST_SECONDS:g} s later.", 400)
        with self._converting:
            return Response(self._converted(request.path_params["number"], start, end), media_type="video/mp4")

    def _convert(self, number: int, start: float, end: float) -> bytes:
        path, region = self._path(number), self.data["videos"][number].get("region")
        with (
            open_video(with_region(path, region and Region.parse(region))) as video,
            tempfile.TemporaryDirectory() as to,
        ):
            first, last = video.info.frames_at(np.array([start, end]))
            frames = np.arange(first, last + 1, max(round(video.info.usual_fps / _MOST_FPS), 1))
            edges = np.append(video.info.edges[frames], video.info.edges[last + 1])
            edges[0] = min(start, edges[1] - 1e-3)  # so that the clip's time 0 is `start`
            size = video.info.size_after(min(_MOST_SIDE, video.info.height, video.info.width) or None)
            write_video(Path(to, "clip.mp4"), video.decode(frames, size), edges, quality=24)
            return Path(to, "clip.mp4").read_bytes()

    def _path(self, number: int) -> Path:
        if number >= len(self.data["videos"]):
            raise VideoError("The page has no such video.")
        entry: dict[str, Any] = self.data["videos"][number]
        path = self.page.parent / unquote(entry["source"], errors="surrogateescape").removeprefix("file:///")
        path = (
            self._finder.find(str(path.absolute()), may_have_moved=True) if self._finder and not path.exists() else path
        )
        if not path.exists():
            raise VideoError(f"{path} is not there. If the page or the videos have moved, add --videos FOLDER.")
        return path


def _as_text(error: Exception) -> str:
    """A file's name need not be UTF-8."""
    return str(error).encode(errors="backslashreplace").decode()
