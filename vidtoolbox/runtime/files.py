"""Where the toolbox keeps its files, and writing them so that a crash never leaves half of one."""

import errno
import hashlib
import json
import os
import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_CUT_SHORT = re.compile(
    r"\d+ requested and \d+ written|unexpected pos \d+ vs \d+|PytorchStreamWriter failed writing|iostream error"
)


def cache_root() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "vidtoolbox")
    return Path(os.environ.get("VIDTOOLBOX_CACHE") or default)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block succeeds.

    A failure to write, such as a full disk, comes out as an OSError that names `path`, whichever library met it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        scratch.replace(path)
    except Exception as error:
        if failure := _write_failure(error, scratch):
            raise OSError(*failure, str(path)) from error
        raise
    finally:
        with suppress(OSError):  # which would hide the first error
            scratch.unlink()


def _write_failure(error: BaseException, scratch: Path) -> tuple[int, str] | None:
    """The error number and cause, if `error` says that `scratch` could not be written."""
    text = str(error)
    if isinstance(error, OSError) and error.errno:
        is_about_scratch = scratch.name in text or (error.errno in _NO_ROOM and not error.filename)
        return (error.errno, os.strerror(error.errno)) if is_about_scratch else None
    # The rest give the cause only in their text: safetensors, in its old and new wording, then NumPy and torch.
    if type(error).__name__ == "SafetensorError" and (code := re.search(r"(?:Os \{ code:|os error) (\d+)", text)):
        return (int(code[1]), os.strerror(int(code[1]))) if os.name == "posix" else (errno.EIO, text)
    if _CUT_SHORT.search(text):
        return errno.EIO, "The write was cut short, as happens on a full disk"
    return None


def require_writable(folder: Path) -> None:
    """Raise an OSError unless files can be made in `folder`, which need not exist yet. Leaves nothing behind."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.lexists(place))
    try:
        # Only a trial tells: permissions do not show a read-only mount or a server's own rules.
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise OSError(error.errno, f"Nothing can be written in {folder}: {error.strerror}") from error


def file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            digest.update(piece)
    return digest.hexdigest()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        # A file name that is not UTF-8 holds lone surrogates. Escaped like this, JSON reads them back.
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")
