"""Records on disk, and the locks that keep two processes from writing them at once."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from minilletta.core.errors import MinillettaError, explain

QUIET_WAIT_SECONDS = 2
LONGEST_WAIT_SECONDS = 600

log = logging.getLogger("minilletta")


class DamagedFile(MinillettaError):
    """A file exists, but does not hold the record that it should."""


class Record(BaseModel):
    """Stored as compact JSON with camelCase keys. Keys that we do not know survive a rewrite."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, extra="allow", defer_build=True
    )

    def to_json(self) -> str:
        return self.model_dump_json(by_alias=True, exclude_none=True)

    def save(self, path: Path) -> None:
        write_atomically(path, self.to_json().encode() + b"\n")

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """The record at `path`, or None if there is no such file."""
        try:
            return cls.model_validate_json(path.read_text("utf-8-sig", errors="replace"))
        except FileNotFoundError:
            return None
        except ValidationError as error:
            raise DamagedFile(f"{path} is damaged ({explain(error)}).") from None

    @classmethod
    def load_or_discard(cls, path: Path) -> Self | None:
        """Like `load`, for a record that can be rebuilt: a damaged one counts as missing."""
        try:
            return cls.load(path)
        except DamagedFile:
            return None


def write_atomically(path: Path, data: bytes) -> None:
    """Whenever the process dies, `path` holds all of the old data or all of the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, what: str) -> Iterator[None]:
    """Have `what` to ourselves. The operating system frees the lock if this process dies."""
    lock = FileLock(path, is_singleton=True)  # one per path, so that a thread can take it twice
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
    try:
        yield
    finally:
        lock.release()
