"""Outputs that appear whole or not at all."""

import errno
import fcntl
import itertools
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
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
    path = Path(os.path.realpath(path))
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise ValueError(f"{path} is a device or a pipe; name an ordinary file")
    if path.is_dir() and any(path.iterdir()):
        raise ValueError(f"{path} is a folder that already holds files; choose a new one")
    with ExitStack() as stack:
        with _blaming(path):
            stack.enter_context(_folders_for(path))
            scratch = _scratch_folder(path, stack)
        # Any other error here may be an input's.
        with _blaming(path, only=_NO_ROOM):
            yield Path(scratch, path.name)
        with _blaming(path):
            os.replace(Path(scratch, path.name), path)


def _scratch_folder(path: Path, stack: ExitStack) -> Path:
    """An empty folder beside `path`, until `stack` closes. A killed run's is taken over, and so cleared."""
    folders = (path.with_name(f".{path.name}.{number}.partial") for number in itertools.count())
    folder = next(folder for folder in folders if _claim(folder, stack))
    stack.callback(shutil.rmtree, folder, ignore_errors=True)
    for leftover in list(folder.iterdir()):
        shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
    return folder


def _claim(folder: Path, stack: ExitStack) -> bool:
    """Lock a folder, unless it is another user's or a living writer's. The lock dies with its process."""
    try:
        folder.mkdir(0o700)
    except FileExistsError:
        is_new = False
    else:
        is_new = True
    try:
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        stack.callback(os.close, handle)
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        status = folder.lstat()
    except BlockingIOError, FileNotFoundError:
        return False
    except OSError:  # some cluster file systems have no locks
        return is_new
    return os.path.samestat(status, os.fstat(handle)) and (is_new or status.st_uid == os.getuid())


@contextmanager
def _folders_for(path: Path) -> Iterator[None]:
    """Make its missing parents, and take those away again if they stay empty."""
    missing = [folder for folder in path.parents if not folder.exists()]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        for folder in missing:
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def _blaming(path: Path, only: tuple[int, ...] = ()) -> Iterator[None]:
    """Make an `OSError` name the output and the cure, not the scratch folder."""
    try:
        yield
    except OSError as error:
        if error.errno is None or (only and error.errno not in only):
            raise
        # mkdir says "File exists" of a file where a folder should be.
        number = errno.ENOTDIR if error.errno == errno.EEXIST else error.errno
        cure = "make room, and run this again" if number in _NO_ROOM else "choose another output"
        raise OSError(number, f"{os.strerror(number)}; {cure}", str(path)) from error
