"""Writing files and folders so that they appear whole or not at all, even after a power cut, and checking them."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PARTIAL = ".partial"
CHECKSUMS = "checksums.json"


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """A scratch path that replaces `path` when the block ends well."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    try:
        yield partial
        sync(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A scratch folder that becomes `path` when the block ends well, with a checksum of each file, and on the disk."""
    partial = path.with_name(path.name + PARTIAL)
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        yield partial
        files = sorted(file for file in partial.rglob("*") if file.is_file())
        write_json(partial / CHECKSUMS, {file.relative_to(partial).as_posix(): _checksum(file) for file in files})
        for written in (*partial.rglob("*"), partial):
            sync(written)
        partial.rename(path)
        sync(path.parent)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def damaged_files(folder: Path) -> set[str]:
    """The files of a `new_folder` that are missing or are not what was written."""
    try:
        checksums = dict(json.loads((folder / CHECKSUMS).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {CHECKSUMS}
    return {
        name
        for name, wanted in checksums.items()
        if not (folder / name).is_file() or _checksum(folder / name) != wanted
    }


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    with new_file(path) as partial:
        partial.write_text(json.dumps(value, indent=indent, allow_nan=False) + "\n")


def sync(path: Path) -> None:
    """Waits until a file, or a folder's list of names, is on the disk."""
    if path.is_dir() and os.name != "posix":  # Windows cannot open a folder
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
