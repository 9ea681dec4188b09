"""Reducing one host's logs to their clues, within limits of time and memory."""

from __future__ import annotations

import bisect
import os
import re
import stat
from collections import Counter, defaultdict
from typing import IO, Iterable, Iterator, NamedTuple, Sequence

from .._model.text import Text, count
from . import clues
from .clues import Clue

CHUNK = 4 << 20
BEFORE, AFTER = 600, 1400  # the bytes of a long line that are read around what was found in it
MOST_FILES = 20_000
MOST_CLUES = 40_000
MOST_OF_A_KIND = 12  # for one process in one file
# After this many lines, only the first few with each anchor are read in each chunk.
MOST_LINES, LINES_IN_A_FLOOD = 60_000, 20
# As tail and head print it above each file.
HEADER = re.compile(r"==> (.{1,500}) <==")
# The folders that CANN and its collecting tools make. Any other folder may be a host's.
OUR_FOLDERS = re.compile(
    r"debug|run|plog|security|oplog|logs?|ascend|process_log|hisi_logs|slog|device-(os-)?\d+|\.{0,2}"
)


class LogFile(NamedTuple):
    path: str
    size: int
    changed: float


class Scan:
    def __init__(self, limit_mib: int) -> None:
        self.clues: list[Clue] = []
        self.files = 0
        self._limit_mib, self._bytes_left = limit_mib, limit_mib << 20
        self._lines = 0
        self._unreadable: list[Text] = []
        self._is_cut = self._is_flooded = False

    @property
    def notes(self) -> list[Text]:
        notes = self._unreadable[:3]
        if self._unreadable[3:]:
            notes.append(Text("{files} could not be read either.", files=count(len(self._unreadable) - 3, "more file")))
        if self._is_cut:
            message = Text(
                "The logs are larger than {limit} MiB or {files} files, so only their newest part was read.",
                limit=self._limit_mib,
                files=MOST_FILES,
            )
            notes.append(message)
        if self._is_flooded:
            notes.append(Text("The logs have very many error lines, so only some of the later ones were read."))
        return notes

    def read_paths(self, paths: Iterable[str], since: float = 0) -> list[LogFile]:
        """The newest files come first. Returns those that were chosen."""
        found = sorted(
            {one for path in paths for one in self._files_in(path) if one.changed >= since},
            key=lambda one: (-one.changed, one.path),
        )
        self._is_cut |= len(found) > MOST_FILES
        for one in found[:MOST_FILES]:
            if self._bytes_left <= 0:
                self._is_cut = True
                break
            try:
                with open(one.path, "rb", opener=_without_waiting) as file:
                    # A log that was cut while it was open begins with a hole.
                    if b"\0" in file.read(512).lstrip(b"\0"):
                        message = Text("{path} was not read. Unpack it, or save it as UTF-8 text.", path=one.path)
                        self._unreadable.append(message)
                        continue
                    skipped = max(one.size - self._bytes_left, 0)
                    self._is_cut |= bool(skipped)
                    file.seek(skipped)
                    self.read(file, one.path, skipped)
            except OSError as error:
                self._cannot_read(error)
        return found[:MOST_FILES]

    def _cannot_read(self, error: OSError) -> None:
        self._unreadable.append(Text("{path} cannot be read: {reason}.", path=error.filename, reason=error.strerror))

    def _files_in(self, path: str) -> Iterator[LogFile]:
        """Links inside a folder are not followed, since root may be reading a user's."""
        walked = os.walk(path, onerror=self._cannot_read) if os.path.isdir(path) else None
        for one in (os.path.join(folder, name) for folder, _, names in walked for name in names) if walked else [path]:
            try:
                found = os.lstat(one) if walked else os.stat(one)
            except OSError as error:
                self._cannot_read(error)
                continue
            if stat.S_ISREG(found.st_mode):
                yield LogFile(one, found.st_size, found.st_mtime)

    def read(self, file: IO[bytes], name: str, offset: int = 0) -> None:
        self.files += 1
        found: list[Clue] = []
        seen: set[object] = set()
        tally: Counter[object] = Counter()
        part, host = name, None
        for line, place, raw in self._lines_of(file, offset):
            text = clues.cleaned(raw)
            header = HEADER.fullmatch(text)
            if header:
                self.clues += _completed(found, part, host)
                part, found = header[1], []
                first, slash, _rest = part.lstrip("./").partition("/")
                host = first if slash and not part.startswith("/") and not OUR_FOLDERS.fullmatch(first) else None
                continue
            for clue in clues.of(text):
                kind = (part, clue.pid, clue.launcher, clue.kind)
                # The same thing an hour later may be another job's.
                key = (*kind, *clue.fields.items(), clue.at and clue.at // 3600)
                if key not in seen and tally[kind, key[-1]] < MOST_OF_A_KIND:
                    if len(self.clues) + len(found) >= MOST_CLUES:
                        self._is_flooded = True
                        break
                    seen.add(key)
                    tally[kind, key[-1]] += 1
                    found.append(clue._replace(file=name, line=line, offset=place, text=clues.shown(raw), host=host))
        self.clues += _completed(found, part, host)

    def _lines_of(self, file: IO[bytes], offset: int) -> Iterator[tuple[int | None, int, bytes]]:
        """Those that have an anchor, each with its number and its offset."""
        number, rest = 1, b""
        is_numbered = not offset
        while True:
            fresh = file.read(min(CHUNK, max(self._bytes_left, 0)))
            self._bytes_left -= len(fresh)
            chunk = rest + fresh
            end = (chunk.rfind(b"\n") + 1 or len(chunk)) if fresh else len(chunk)
            chunk, rest, counted = chunk[:end], chunk[end:], 0
            for start, stop in self._places_in(chunk):
                number, counted = number + chunk.count(b"\n", counted, start), start
                yield number if is_numbered else None, offset + start, chunk[start:stop]
            number, offset = number + chunk.count(b"\n", counted), offset + end
            if not fresh:
                self._is_cut |= self._bytes_left <= 0 and bool(file.read(1))
                return

    def _places_in(self, chunk: bytes) -> list[tuple[int, int]]:
        places = {line_around(chunk, 0)} if chunk.startswith(b"E") else set()
        for anchor in clues.ANCHORS:
            allowed = max(MOST_LINES - self._lines - len(places), LINES_IN_A_FLOOD)
            found = chunk.find(anchor)
            while found >= 0 and allowed:
                start, stop = line_around(chunk, found + 1)
                places.add((start, stop))
                found, allowed = chunk.find(anchor, max(stop, found + 1)), allowed - 1
            self._is_flooded |= found >= 0
        self._lines += len(places)
        return sorted(places)


def line_around(chunk: bytes, place: int) -> tuple[int, int]:
    """A progress bar ends its lines with a carriage return alone."""
    lowest, highest = max(place - BEFORE, 0), min(place + AFTER, len(chunk))
    start = max(chunk.rfind(b"\n", lowest, place) + 1, chunk.rfind(b"\r", lowest, place) + 1, lowest)
    ends = (chunk.find(end, place, highest) for end in (b"\n", b"\r"))
    return start, min((end for end in ends if end >= 0), default=highest)


def text_at(path: str, offset: int) -> str:
    with open(path, "rb", opener=_without_waiting) as file:
        file.seek(offset)
        return clues.shown(re.split(b"[\r\n]", file.read(BEFORE + AFTER))[0])


def _without_waiting(path: str, flags: int) -> int:
    """A named pipe in a file's place would hang us."""
    return os.open(path, flags | os.O_NONBLOCK)


def _completed(found: Sequence[Clue], name: str, host: str | None) -> list[Clue]:
    """A line with no pid or no time takes those of the nearest line from the same launcher prefix that has them."""
    completed = list(found)
    for field in ("pid", "at"):
        having = defaultdict(list)
        for clue in completed:
            if getattr(clue, field) is not None:
                having[clue.launcher].append((clue.offset, getattr(clue, field)))
        for place, clue in enumerate(completed):
            others = having[clue.launcher]
            if others and getattr(clue, field) is None:
                after = bisect.bisect(others, (clue.offset,))
                nearest = min(others[max(after - 1, 0) : after + 1], key=lambda other: abs(other[0] - clue.offset))
                completed[place] = clue._replace(**{field: nearest[1]})
    return _with_what_its_name_tells(completed, name, host)


def _with_what_its_name_tells(found: list[Clue], name: str, host: str | None) -> list[Clue]:
    """A process begins its log under run/ as it starts. The black box of a chip is in that chip's folder."""
    process = re.search(r"run/plog/plog-(\d{1,9})_(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)", name)
    if process:
        started = clues.time_in("{}-{}-{}-{}:{}:{}".format(*process.groups()[1:]))
        return [
            clue._replace(fields={**clue.fields, "started": started}) if clue.kind == clues.IDENTITY else clue
            for clue in (Clue(clues.IDENTITY, {}, int(process[1]), "", started, host=host), *found)
        ]
    folder = re.search(r"hisi_logs/device-(\d{1,4})/", name)
    return [clue._replace(fields={**clue.fields, "device": int(folder[1])}) for clue in found] if folder else found
