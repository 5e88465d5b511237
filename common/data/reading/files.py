"""A file's bytes, decompressed, within the size limit and in UTF-8."""

import bz2
import codecs
import gzip
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

from common.data.settings import MAX_BYTES, MAX_EXPANSION, MIN_EXPANDED_BYTES
from common.errors import InputError


def read_text(path: Path, encoding: str) -> bytes:
    """The file's text in UTF-8, with no byte-order mark and every line ended by a line feed alone."""
    data, advice = read_bytes(path), "Save it as UTF-8, or set data.encoding, such as to cp1252, latin-1 or utf-16."
    try:
        data = data if encoding == "utf-8" and data.isascii() else data.decode(encoding).encode()
        if b"\0" in data:  # UTF-16 with no mark decodes without an error
            raise UnicodeDecodeError(encoding, b"", data.index(b"\0"), 0, "a zero byte")
    except LookupError:
        raise InputError(f"data.encoding={encoding} is not a known text encoding.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{path}, line {line}: this is not {encoding} text. {advice}") from None
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def read_bytes(path: Path) -> bytes:
    """The content of a plain, .gz, .bz2, .xz or .zip file."""
    try:
        size, opener = path.stat().st_size, _OPENERS.get(path.suffix.lower())
        check_size(path, size)
        with opener(path) if opener else path.open("rb") as stream:
            data = stream.read((_limit(path) if opener or not size else size) + 1)  # a pipe has size 0
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    check_size(path, len(data), expanded=True)
    return data


def check_size(path: Path, size: int, expanded: bool = False) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} holds more than {MAX_BYTES / 2**30:g} GiB of data, which is the limit.")
    if expanded and size > _limit(path):
        raise InputError(f"{path} expands more than {MAX_EXPANSION} times, which is the limit. Decompress it first.")


def _limit(path: Path) -> int:
    return min(MAX_BYTES, max(MIN_EXPANDED_BYTES, MAX_EXPANSION * path.stat().st_size or MAX_BYTES))


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:  # macOS adds hidden files to the archives that it makes
        names = [name for name in archive.namelist() if not (name.endswith("/") or Path(name).name[0] == ".")]
        if len(names) != 1:
            raise InputError(f"{path} must hold one file, not {len(names)} ({', '.join(names[:5])}). Unpack it.")
        return archive.open(names[0])


_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}
