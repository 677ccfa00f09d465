"""Records on disk, and the locks that keep two processes from writing them at once."""

import logging
import os
import shutil
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self, TypeVar

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import ValidationError

from minilletta.core.data import Data
from minilletta.core.errors import MinillettaError, explain

D = TypeVar("D", bound=Data)

QUIET_WAIT_SECONDS = 2
LONGEST_WAIT_SECONDS = 600

log = logging.getLogger("minilletta")
scratch_roots: list[Path] = []  # deleted when this process ends, so not worth waiting for the disk


class DamagedFile(MinillettaError):
    """A file exists, but does not hold the record that it should."""


class Record(Data):
    """Data that has a file of its own."""

    def save(self, path: Path) -> None:
        write_atomically(path, self.to_json().encode() + b"\n")

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """The record at `path`, or None if there is no such file."""
        with explaining_disk_errors(path):
            try:
                return from_json(cls, path.read_bytes())
            except FileNotFoundError:
                return None
            except ValidationError as error:
                raise DamagedFile(
                    f"{path} is damaged ({explain(error)}). Fix it, or delete it to start again."
                ) from None

    @classmethod
    def load_or_discard(cls, path: Path) -> Self | None:
        """Like `load`, for a record that can be rebuilt: a damaged one counts as missing."""
        try:
            return cls.load(path)
        except DamagedFile:
            return None


def from_json(kind: type[D], data: bytes) -> D:
    return kind.model_validate_json(data.removeprefix(BOM_UTF8))


def write_atomically(path: Path, data: bytes) -> None:
    """After a kill or a loss of power, `path` holds all of the old data or all of the new."""
    draft = path.with_name(f".{os.urandom(4).hex()}.tmp")
    make_folder(path.parent)
    with explaining_disk_errors(path):
        try:
            draft.write_bytes(data)
            sync_to_disk(draft)
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)  # or a script would stop being executable
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    sync_to_disk(path.parent)


def append_durably(path: Path, data: bytes) -> None:
    """Return once `data` is on the disk. If the disk fills, take back the part that fitted."""
    make_folder(path.parent)
    with explaining_disk_errors(path):
        size = path.stat().st_size if path.exists() else 0
        try:
            with path.open("ab") as file:
                file.write(data)
        except OSError:
            with suppress(OSError):
                os.truncate(path, size)
            raise
    sync_to_disk(path, *([] if size else [path.parent]))


def make_folder(folder: Path) -> None:
    """Each folder that this creates is its owner's alone, and so is all that goes into it."""
    with explaining_disk_errors(folder):
        if not folder.is_dir() and folder != folder.parent:
            make_folder(folder.parent)
            folder.mkdir(mode=0o700, exist_ok=True)
            sync_to_disk(folder.parent)


def keep_private(folder: Path) -> None:
    """Shut other users out of a folder that git, a copy or an earlier release has made."""
    with suppress(OSError):  # some disks have no permissions
        if (mode := folder.stat().st_mode) & 0o077:
            folder.chmod(mode & 0o700)


def sync_to_disk(*paths: Path) -> None:
    """Wait until these files, or the names in these folders, would survive a loss of power."""
    for path in paths:
        # Windows opens no folder, and syncs only a file that is open for writing.
        with explaining_disk_errors(path), suppress(FileNotFoundError, PermissionError):
            if not is_scratch(path):
                descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)


def is_scratch(path: Path) -> bool:
    return any(map(path.is_relative_to, scratch_roots))


def remove_tree(folder: Path) -> None:
    """Git makes its objects read-only, and Windows will not delete such a file."""
    for path in folder.rglob("*"):
        with suppress(OSError):
            if not path.is_symlink():
                path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def explaining_disk_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MinillettaError(
            f"Cannot use {error.filename or path}: {error.strerror or error}."
        ) from error


@contextmanager
def locked(path: Path, what: str) -> Iterator[None]:
    """Have `what` to ourselves. The operating system frees the lock if this process dies."""
    lock = FileLock(path, is_singleton=True)  # one per path, so that a thread can take it twice
    make_folder(path.parent)
    with explaining_disk_errors(path.parent):
        _acquire(lock, what)
    try:
        yield
    finally:
        lock.release()


def _acquire(lock: BaseFileLock, what: str) -> None:
    try:
        lock.acquire(timeout=QUIET_WAIT_SECONDS)
    except Timeout:
        log.warning("Waiting for another process or thread to finish with %s.", what)
        try:
            lock.acquire(timeout=LONGEST_WAIT_SECONDS)
        except Timeout:
            raise MinillettaError(
                f"Gave up waiting for {what} after {LONGEST_WAIT_SECONDS} seconds. "
                "Stop the process that is using it, then try again."
            ) from None
