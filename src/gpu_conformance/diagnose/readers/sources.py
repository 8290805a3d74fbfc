"""Finds the files in folders and archives. Archives are read in memory: nothing is ever unpacked to disk."""

import bz2
import gzip
import io
import lzma
import os
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from gpu_conformance.diagnose import limits
from gpu_conformance.diagnose.limits import MIB
from gpu_conformance.diagnose.snapshot import Gap
from gpu_conformance.errors import BadInput

_UNPACKERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ\x00": lzma.open}
# zipfile raises RuntimeError for an encrypted member, and its subclass NotImplementedError for an unknown method.
_ARCHIVE_ERRORS = (RuntimeError, tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
_DAMAGE = (OSError, EOFError, ValueError, *_ARCHIVE_ERRORS)


@dataclass(frozen=True)
class Source:
    """`named` is true for a file that the user named, and false for one found in a folder or an archive."""

    path: str
    data: bytes
    named: bool


class _Rejoined(io.RawIOBase):
    """A stream with its first bytes put back, for streams that cannot seek."""

    def __init__(self, head: bytes, rest: IO[bytes], on_read: Callable[[int], None] = lambda count: None) -> None:
        self._head, self._rest, self._on_read = head, rest, on_read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # read1 hands over what was unpacked before a break in the data, where read would drop it.
        data = self._head[: len(buffer)] or getattr(self._rest, "read1", self._rest.read)(len(buffer))
        self._head = self._head[len(data) :]
        self._on_read(len(data))
        buffer[: len(data)] = data
        return len(data)


class Walker:
    """Counts all that it reads against the limits, and notes in `gaps` what it cannot read."""

    def __init__(self, gaps: list[Gap]) -> None:
        self.gaps = gaps
        self._files = self._bytes = self._on_disk = self._unpacked = 0

    def walk(self, path: Path) -> Iterator[Source]:
        if str(path) == "-":
            yield from self._guarded("stdin", lambda: sys.stdin.buffer, 0, named=True)
        elif not path.is_dir():
            yield from self._guarded(str(path), partial(path.open, "rb"), 0, named=True)
        else:
            for folder, subfolders, names in os.walk(path, onerror=lambda error: self._gap(error.filename, error)):
                subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
                for file in (Path(folder, name) for name in sorted(names)):
                    # A link from someone's bundle could point at any file of this machine, and a pipe would hang.
                    if file.is_symlink() or not file.is_file():
                        self.gaps.append(Gap(str(file), "it is a link or a special file", harmless=True))
                    else:
                        yield from self._guarded(str(file), partial(file.open, "rb"), 0)

    def _guarded(self, path: str, opener: Callable[[], Any], depth: int, named: bool = False) -> Iterator[Source]:
        self._count_file()
        try:
            with opener() as stream:
                size = os.fstat(stream.fileno()).st_size if depth == 0 else 0
                self._on_disk += size
                yield from self._stream(path, stream, depth, named, size)
        except _DAMAGE as error:
            self._gap(path, error)

    def _stream(self, path: str, stream: IO[bytes], depth: int, named: bool, size: int = 0) -> Iterator[Source]:
        head = stream.read(512)
        unpack = next((opener for magic, opener in _UNPACKERS.items() if head.startswith(magic)), None)
        is_zip, is_tar = head.startswith((b"PK\x03\x04", b"PK\x05\x06")), head[257:262] == b"ustar"
        # A level takes two steps of depth, an odd one for compression and an even one for the archive within.
        if (unpack or is_zip or is_tar) and depth >= 2 * limits.ARCHIVE_DEPTH:
            raise BadInput(f"{path}: archives are nested deeper than the limit of {limits.ARCHIVE_DEPTH}")
        if unpack:
            unpacked = _Rejoined(b"", unpack(io.BufferedReader(_Rejoined(head, stream))), self._count_unpacked)
            yield from self._stream(path, io.BufferedReader(unpacked), (depth + 1) | 1, named)
        elif is_tar:
            yield from self._tar(path, io.BufferedReader(_Rejoined(head, stream)), (depth | 1) + 1)
        elif is_zip:
            yield from self._zip(path, stream if size else io.BytesIO(self._rest(path, head, stream)), (depth | 1) + 1)
        else:
            _check_size(path, size)
            yield Source(path, self._rest(path, head, stream), named)

    def _tar(self, path: str, stream: IO[bytes], depth: int) -> Iterator[Source]:
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            while member := archive.next():
                inner = f"{path}/{member.name}"
                if member.isfile() and not member.issparse():
                    _check_size(inner, member.size)
                    yield from self._guarded(inner, lambda: archive.extractfile(member), depth)
                else:
                    self._count_file()

    def _zip(self, path: str, stream: IO[bytes], depth: int) -> Iterator[Source]:
        with zipfile.ZipFile(stream) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            for member in members:
                _check_size(f"{path}/{member.filename}", member.file_size)
                self._count_unpacked(member.file_size)
            for member in members:
                yield from self._guarded(f"{path}/{member.filename}", partial(archive.open, member), depth)

    def _rest(self, path: str, head: bytes, stream: IO[bytes]) -> bytes:
        data, rest = io.BytesIO(), _Rejoined(head, stream)
        try:
            while chunk := rest.read(MIB // 4):
                data.write(chunk)
                self._bytes += len(chunk)
                _check_size(path, data.tell())
                if self._bytes > limits.TOTAL_BYTES:
                    raise BadInput(f"the input is larger than the limit of {limits.TOTAL_BYTES // MIB:,} MiB in all")
        except _DAMAGE as error:
            self._gap(path, error)
        return data.getvalue()

    def _count_file(self) -> None:
        self._files += 1
        if self._files > limits.FILES:
            raise BadInput(f"the input has more files than the limit of {limits.FILES:,}")

    def _count_unpacked(self, count: int) -> None:
        self._unpacked += count
        if self._unpacked > max(limits.EXPANSION_FREE_BYTES, limits.EXPANSION * self._on_disk):
            raise BadInput(f"an archive unpacks to more than the limit of {limits.EXPANSION} times its size")

    def _gap(self, path: str, error: Exception) -> None:
        self.gaps.append(Gap(path, getattr(error, "strerror", None) or f"the archive is damaged or locked: {error}"))


def _check_size(path: str, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise BadInput(f"{path} is larger than the limit of {limits.FILE_BYTES // MIB} MiB for one file")
