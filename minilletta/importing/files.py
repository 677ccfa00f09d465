"""Finding the JSON in an export, and reading it one record at a time so that any size fits."""

import json
import re
import zipfile
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from io import TextIOWrapper
from itertools import islice
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import Any

import ijson

from minilletta.core.errors import MinillettaError
from minilletta.importing.history import Record, Report
from minilletta.importing.shapes import Manifest
from minilletta.importing.transcripts import reader_of

MAX_EXPORT_BYTES = 20_000_000_000
MAX_RECORD_BYTES = 200_000_000
MAX_DEPTH = 200
LIMITS = f"the limits are {{:,}} bytes and {MAX_DEPTH} levels"

CONVERSATIONS = re.compile(r"conversations(-\d+)?( ?\(\d+\))?\.(json|zip)")
MANIFEST = "manifest*.json"
INDENTED = re.compile(rb"\s*[\[{]\r?\n")  # JSON, whatever the file is called
PARSER = ijson.get_backend("python")  # the one in C gives up at half an emoji, which exports hold


@dataclass
class Part:
    """One file of JSON."""

    name: str
    size: int
    open: Callable[[], Any]
    bytes_read: int = 0


def parts_of(paths: list[Path], report: Report, closing: ExitStack) -> list[Part]:
    parts = []
    for path in dict.fromkeys(file for given in paths for file in _files(given, report)):
        if path.suffix.lower() != ".zip" and not (path.is_file() and zipfile.is_zipfile(path)):
            parts.append(_plain(path))
        elif zipped := _zipped(path, closing):
            parts += zipped
        else:
            report.unread.append(path.name)
    if not parts and not report.problems:
        raise MinillettaError(
            f"{', '.join(map(str, paths))} has no conversations.json and no transcript. "
            "If it is a zip of transcripts or of other zips, unpack it and import the folder."
        )
    if (size := sum(part.size for part in parts)) > MAX_EXPORT_BYTES:
        raise MinillettaError(f"That is {size:,} bytes of JSON; the limit is {MAX_EXPORT_BYTES:,}.")
    return parts


def _files(path: Path, report: Report) -> list[Path]:
    """The files that a folder or a manifest stands for."""
    if not path.exists():
        raise MinillettaError(f"There is no file or folder {path}.")
    if path.is_dir():
        listed = sorted([*path.glob("*"), *path.glob("*/*")])
        named = [file for each in path.glob(MANIFEST) for file in _named_in(each, Report())]
    elif path.match(MANIFEST):
        listed = named = _named_in(path, report)
    else:
        return [path]
    wanted = [file for file in listed if CONVERSATIONS.fullmatch(file.name) and file.is_file()]
    others = [file for file in listed if not CONVERSATIONS.fullmatch(file.name)]
    report.unread += [file.name for file in others if file.suffix in (".zip", ".json")]
    promised = sorted({file for file in named if CONVERSATIONS.fullmatch(file.name)})
    if len(wanted) < len(promised):  # they are counted, since a browser may have unpacked them
        report.problems += [
            f"{file.name} is not beside its manifest. Download it from its export_url there or, "
            "if it has been unpacked, import its folder"
            for file in promised
            if not file.exists()
        ]
    if wanted:
        return wanted
    found = {file: _is_transcript(file) for file in sorted(path.rglob("*.jsonl*"))}
    report.unread += [file.name for file in found if not found[file]]
    return [file for file in found if found[file]]


def _named_in(path: Path, report: Report) -> list[Path]:
    manifest = report.checked(Manifest, path.read_bytes().removeprefix(BOM_UTF8), path.name)
    return [path.parent / each.file_name for each in manifest.data_files] if manifest else []


def _is_transcript(path: Path) -> bool:
    """A folder may hold any JSONL, even an agent's own logs. Codex compresses its old ones."""
    first = islice(records_in(_plain(path), Report()), 20)
    return path.suffix == ".jsonl" and any(reader_of(record) for _, record in first)


def _plain(path: Path) -> Part:
    return Part(path.name, path.stat().st_size, partial(path.open, "rb"))


def _zipped(path: Path, closing: ExitStack) -> list[Part]:
    try:
        archive = closing.enter_context(zipfile.ZipFile(path))
    except zipfile.BadZipFile:
        raise MinillettaError(
            f"{path} is a damaged or incomplete zip. Download it again."
        ) from None
    return [
        Part(name, archive.getinfo(name).file_size, partial(archive.open, name))
        for name in sorted(archive.namelist())
        if name.endswith(".json") and CONVERSATIONS.fullmatch(PurePosixPath(name).name)
    ]


def records_in(part: Part, report: Report) -> Iterator[Record]:
    try:
        with part.open() as data:
            data.read(len(BOM_UTF8) * data.peek(3).startswith(BOM_UTF8))
            is_lines = part.name.lower().endswith((".jsonl", ".ndjson"))
            read = _lines if is_lines and not INDENTED.match(data.peek(16)) else _values
            for record in read(data, part.name, report):
                part.bytes_read = data.tell() if data.seekable() else 0
                yield record
    # Python's zipfile raises RuntimeError for a password, or a method that it does not know.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        report.problems.append(f"{part.name}: it cannot be unzipped ({error})")


def _lines(data: Any, name: str, report: Report) -> Iterator[Record]:
    with TextIOWrapper(data, "latin-1") as text:  # only to split it, so a bad byte costs one line
        for number, line in enumerate(iter(partial(text.readline, MAX_RECORD_BYTES), ""), 1):
            try:
                _check_size(len(line))
                if line.strip():
                    yield f"{name}, line {number}", json.loads(line.encode("latin-1").decode())
            except (ValueError, RecursionError) as error:
                report.problems.append(f"{name}, line {number}: {_reason(error)}")
                if len(line) == MAX_RECORD_BYTES or "\0" in line[:4]:  # UTF-16 fails throughout
                    return


def _values(data: Any, name: str, report: Report) -> Iterator[Record]:
    """The items of a list, or else the values that follow one another in the file."""
    builder, number, depth, size = ijson.ObjectBuilder(), 1, 0, 0

    def read(least: int) -> Any:
        """More each time, since the parser copies all that it holds of a long text at each read."""
        nonlocal size
        size += len(chunk := data.read(max(least, size // 2)) if size < MAX_RECORD_BYTES else b"")
        return chunk

    events = PARSER.basic_parse(SimpleNamespace(read=read), multiple_values=True, use_float=True)
    try:
        for position, (event, value) in enumerate(events):
            if (position, event) == (0, "start_array") or (depth, event) == (0, "end_array"):
                continue
            builder.event(event, value)
            depth += event.startswith("start") - event.startswith("end")
            _check_size(size, depth)
            if not depth:
                yield f"{name}, record {number}", builder.value
                builder, number, size = ijson.ObjectBuilder(), number + 1, 0
    except (ValueError, ijson.JSONError) as error:
        reason = LIMITS.format(MAX_RECORD_BYTES) if size >= MAX_RECORD_BYTES else _reason(error)
        report.problems.append(f"{name}, record {number}: {reason}. The rest was not read")
    finally:
        size = MAX_RECORD_BYTES  # let the parser see an end, or it complains when it is collected
        with suppress(ValueError, ijson.JSONError):
            list(events)


def _check_size(size: int, depth: int = 0) -> None:
    if size >= MAX_RECORD_BYTES or depth > MAX_DEPTH:
        raise ValueError(LIMITS.format(MAX_RECORD_BYTES))


def _reason(error: Exception) -> str:
    if any(isinstance(each, UnicodeDecodeError) for each in (error, *error.args)):
        return "it is not UTF-8 text. Save it as UTF-8"
    return f"it cannot be read as JSON ({getattr(error, 'msg', error)})"
