"""Saying why a video cannot be read: only bad content is called damage."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av

from vidtoolbox.errors import VideoError
from vidtoolbox.video.base import is_url

_CAUSES: dict[type[Exception], str] = {
    av.error.HTTPBadRequestError: "the server rejects the request (HTTP 400)",
    av.error.HTTPUnauthorizedError: "the server asks for a login (HTTP 401)",
    av.error.HTTPForbiddenError: "the server forbids access (HTTP 403)",
    av.error.HTTPNotFoundError: "the server has no such file (HTTP 404)",
    av.error.HTTPTooManyRequestsError: "the server has had too many requests (HTTP 429)",
    av.error.HTTPClientError: "the server rejects the request (HTTP 4xx)",
    av.error.HTTPServerError: "the server has failed (HTTP 5xx)",
    ConnectionRefusedError: "the connection was refused",
    ConnectionError: "the connection was lost",
    TimeoutError: "timed out while waiting for data",
    FileNotFoundError: "no such video file",
    NotADirectoryError: "no such video file",
    MemoryError: "there is not enough memory to decode it",
    av.error.PatchWelcomeError: "it uses a feature that FFmpeg cannot decode",
}

# Besides its own codes, FFmpeg's parsers answer bad content with these. A bare -1 reads as EPERM.
_BAD_CONTENT = (av.InvalidDataError, av.EOFError, av.error.UndefinedError)
_BAD_CONTENT_CODES = (errno.EINVAL, errno.EPERM, errno.ERANGE)


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """Report FFmpeg's and the system's errors as that file's. Any other exception is a bug, and passes unchanged."""
    try:
        yield
    except (av.FFmpegError, OSError) as error:
        raise VideoError(f"{path}: {_cause(path, error)}.") from (
            None if "://" in str(path) else error
        )  # which repeats it


def _cause(path: str | Path, error: av.FFmpegError | OSError) -> str:
    for kind, cause in _CAUSES.items():
        if isinstance(error, kind):
            return cause
    is_ffmpegs = isinstance(error, av.FFmpegError)
    if isinstance(error, _BAD_CONTENT) or (is_ffmpegs and error.errno in _BAD_CONTENT_CODES):
        if is_url(path):  # FFmpeg hides a failed download while it looks for an MP4's header
            return "the download stopped early, the server ignores range requests, or this is not a video"
        return f"damaged, or not a video ({error.strerror})"
    if isinstance(error, PermissionError):
        return "no permission to read it"
    if error.errno == errno.EIO and is_ffmpegs:  # FFmpeg's word for any data that stop early
        if is_url(path):
            return "the server cannot be reached, timed out or stopped sending"
        return "the file is cut short, or its disk cannot be read"
    return f"cannot be read ({error.strerror or error})"
