"""Outputs that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_output(path: Path, *, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a scratch path at which to make a file or folder; it becomes `path` if all goes well.

    A file replaces an older one, but never one of `inputs`. A folder replaces only an empty folder.
    """
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise ValueError(f"{path} is also an input; choose another output")
    path = path.resolve()
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise ValueError(f"{path} is a device or a pipe; name an ordinary file")
    if path.is_dir() and any(path.iterdir()):
        raise ValueError(f"{path} is a folder that already holds files; choose a new one")
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{path.name}.", suffix=".partial", dir=path.parent))
    try:
        yield scratch / path.name
        os.replace(scratch / path.name, path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
