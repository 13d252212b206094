"""Outputs that appear whole or not at all."""

import errno
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def check_not_input(path: Path, inputs: Iterable[Path | None]) -> None:
    """Raise `ValueError` if writing `path` would replace one of `inputs`, under any name."""
    if path.exists() and any(source and source.exists() and path.samefile(source) for source in inputs):
        raise ValueError(f"{path} is also an input; choose another output")


@contextmanager
def atomic_output(path: Path, *, inputs: Iterable[Path | None] = ()) -> Iterator[Path]:
    """Yield a scratch path at which to make a file or folder; it becomes `path` if all goes well.

    A file replaces an older one, but never one of `inputs`. A folder replaces only an empty folder.
    """
    check_not_input(path, inputs)
    path = path.resolve()
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise ValueError(f"{path} is a device or a pipe; name an ordinary file")
    if path.is_dir() and any(path.iterdir()):
        raise ValueError(f"{path} is a folder that already holds files; choose a new one")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(
            ".partial", f".{path.name}.", path.parent, ignore_cleanup_errors=True
        ) as scratch:
            yield Path(scratch, path.name)
            os.replace(Path(scratch, path.name), path)
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise OSError(
            error.errno, f"{os.strerror(error.errno)}; make room, and run this again", str(path)
        ) from error
