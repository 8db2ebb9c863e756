"""From a text file, perhaps compressed, to its content."""

import bz2
import codecs
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from charset_normalizer import from_bytes

from featsel_mlflow.errors import InputError, listed
from featsel_mlflow.tables import limits

DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_MEMORY_FACTOR = 5
_PIECE = 1 << 26


def as_utf8(path: Path, encoding: str | None, guessed: bool) -> bytes:
    """An encoding that is only `guessed` from another table takes the place of Windows-1252."""
    content = _unpacked(path)
    if encoding and not guessed:
        try:
            return content.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
        except (LookupError, UnicodeError) as error:
            raise InputError(f"encoding={encoding} does not fit: {error}") from None
    if not encoding and content.isascii() and b"\0" not in content:  # UTF-16 has zeros
        return content
    match = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", encoding or "cp1252"],
        threshold=10,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError("It is not text in UTF-8, UTF-16 or Windows-1252. If it is a table, set encoding")
    return str(match).encode().removeprefix(codecs.BOM_UTF8)


def _unpacked(path: Path) -> bytes:
    """What has come out so far foretells the whole, so too large a file is refused early."""
    openers: dict[str, Callable[[Any], Any]] = {
        ".gz": gzip.open,
        ".bz2": bz2.open,
        ".xz": lzma.open,
        ".zst": lambda packed: pa.input_stream(packed, "zstd"),
        ".zip": _only_member,
    }
    size, pieces = path.stat().st_size, []
    with path.open("rb") as packed, openers.get(path.suffix.lower(), lambda plain: plain)(packed) as stream:
        while piece := stream.read(_PIECE):
            pieces.append(piece)
            whole = sum(map(len, pieces)) * (size / packed.tell() if size else 1)  # a pipe has no size
            limits.check_memory(_MEMORY_FACTOR * whole, "Reading it")
    return b"".join(pieces)


def _only_member(packed: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(packed)
    names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
    if len(names) != 1:
        raise InputError(f"The archive must hold one table, but it holds {listed(names) or 'nothing'}")
    try:
        return archive.open(names[0])
    except RuntimeError as error:
        raise InputError(
            "It is encrypted, or compressed in a way that Python cannot read. Unpack it first"
        ) from error
