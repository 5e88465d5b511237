"""A file's bytes, decompressed, within the size limit and in UTF-8."""

import bz2
import codecs
import gzip
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

from common.data.settings import MAX_BYTES
from common.errors import InputError

# Real tables compress about 5 to 1. A limit on the ratio refuses a runaway archive long before MAX_BYTES would.
MAX_EXPANSION = 200
_ALWAYS_ALLOWED = 32 * 2**20


def read_text(path: Path, encoding: str) -> bytes:
    """The file's text in UTF-8, with no byte-order mark and every line ended by a line feed alone."""
    data = read_bytes(path)
    advice = "Save it as UTF-8, or set data.encoding to its encoding, such as cp1252, latin-1 or utf-16."
    if encoding != "utf-8" or not data.isascii():
        try:
            data = data.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
        except LookupError:
            raise InputError(f"data.encoding={encoding} is not a known text encoding.") from None
        except UnicodeError as error:
            line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise InputError(f"{path}, line {line}: this is not {encoding} text. {advice}") from None
    if (zero := data.find(b"\0")) >= 0:
        line = data.count(b"\n", 0, zero) + 1
        raise InputError(f"{path}, line {line}: a zero byte shows that this is not {encoding} text. {advice}")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def read_bytes(path: Path) -> bytes:
    """The content of a plain, .gz, .bz2, .xz or .zip file."""
    try:
        size = path.stat().st_size
        check_size(path, size)
        opener = _OPENERS.get(path.suffix.lower())
        with opener(path) if opener else path.open("rb") as stream:
            data = stream.read((_most_expanded(path) if opener else size or MAX_BYTES) + 1)  # a pipe has size 0
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    (check_expansion if opener else check_size)(path, len(data))
    return data


def check_expansion(path: Path, size: int) -> None:
    check_size(path, size)
    if size > _most_expanded(path):
        raise InputError(f"{path} expands more than {MAX_EXPANSION} times, which is the limit. Decompress it first.")


def _most_expanded(path: Path) -> int:
    return min(MAX_BYTES, max(_ALWAYS_ALLOWED, MAX_EXPANSION * path.stat().st_size))


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} holds more than {MAX_BYTES / 2**30:g} GiB of data, which is the limit.")


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        # macOS adds hidden files to the archives it makes.
        members = [file for file in archive.infolist() if not (file.is_dir() or Path(file.filename).name[0] == ".")]
        if len(members) != 1:
            names = ", ".join(file.filename for file in members[:5])
            raise InputError(f"{path} must hold one file, but holds {len(members)} ({names}). Unpack the one to read.")
        check_size(path, members[0].file_size)
        return archive.open(members[0])


_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}
