"""Any source of rows to a `Table`: a text, Parquet or MATLAB file, a DataFrame or a sparse matrix."""

import io
import os
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from common.data import delimited
from common.data.files import check_size, read_bytes, read_text
from common.data.table import Table, check_shape, is_blank
from common.errors import InputError

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | sparse.sparray | sparse.spmatrix

_OTHER_FORMATS = {".xls", ".xlsx", ".ods", ".json", ".jsonl", ".ndjson", ".mtx", ".npy", ".npz", ".pkl", ".tar", ".tgz"}


def read_table(
    source: Source, what: str, known: set[str], encoding: str, separator: str = "", *, is_list: bool = False
) -> Table:
    """Reads at least one row, and leaves out empty ones.

    Args:
        source: The rows.
        what: What they are, such as "ratings", for messages about a source that has no file name.
        known: The keys of the header names to expect in a text file.
        encoding: A text file's encoding.
        separator: A text file's separator; "" finds it.
        is_list: Whether a line of text may be a single id.
    """
    if isinstance(source, pd.DataFrame):
        table = replace(_from_frame(f"the {what} DataFrame", "in memory", source), in_memory=True)
    elif sparse.issparse(source):
        table = replace(_from_frame(f"the {what} matrix", "in memory", _entries(source)), in_memory=True)
    elif isinstance(source, str | os.PathLike):
        table = _from_file(Path(source).expanduser(), known, encoding, separator, is_list)
    else:
        raise InputError(f"The {what} must be a path, a DataFrame or a sparse matrix, not {type(source).__name__}.")
    return _without_empty_rows(table)


def _from_file(path: Path, known: set[str], encoding: str, separator: str, is_list: bool) -> Table:
    suffix = path.suffix.lower()
    if _OTHER_FORMATS & {suffix, Path(path.stem).suffix.lower()}:
        raise InputError(f"{path} is in a format that cannot be read. Save the table as CSV or Parquet.")
    if suffix in (".parquet", ".pq"):
        return _from_frame(str(path), "Parquet", _read_parquet(path))
    if suffix == ".mat":
        return _from_frame(str(path), "MATLAB", _read_matlab(path))
    return delimited.parse(str(path), read_text(path, encoding), known, separator, is_list=is_list)


def _from_frame(source: str, form: str, frame: pd.DataFrame) -> Table:
    check_shape(source, *frame.shape)
    if any(name not in (None, "line", "row") for name in frame.index.names):  # after set_index or groupby
        frame = frame.reset_index([name for name in frame.index.names if name is not None and name not in frame])
    names = [str(name) for name in frame.columns] if any(isinstance(name, str) for name in frame.columns) else None
    index = pd.RangeIndex(1, len(frame) + 1, name="row")
    return Table(source, form, names, [pd.Series(cells.array, index, copy=False) for _, cells in frame.items()])


def _entries(matrix: sparse.sparray | sparse.spmatrix) -> pd.DataFrame:
    """Row number, column number and value of each entry. As in SciPy, repeats add up and a stored 0 is no entry."""
    entries = sparse.coo_array(matrix).tocsr().tocoo()
    frame = pd.DataFrame({"user": entries.row, "item": entries.col, "weight": entries.data})
    return frame[entries.data != 0]


def _read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(read_bytes(path)))
        about = file.metadata
        check_shape(str(path), about.num_rows, about.num_columns)
        check_size(path, sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups)))
        return file.read().to_pandas(integer_object_nulls=True)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {str(error)[:100]}") from None


def _read_matlab(path: Path) -> pd.DataFrame:
    import scipy.io

    stream = io.BytesIO(read_bytes(path))
    try:
        arrays = scipy.io.whosmat(stream)
        if len(arrays) != 1 or len(arrays[0][1]) != 2 or arrays[0][2] in ("sparse", "struct", "cell", "char"):
            raise ValueError("it must hold one numeric table and nothing else")
        name, (rows, columns), _ = arrays[0]
        check_size(path, 8 * rows * columns)
        return pd.DataFrame(scipy.io.loadmat(stream)[name])
    except (ValueError, IndexError, OSError, NotImplementedError, scipy.io.matlab.MatReadError) as error:
        raise InputError(f"{path} cannot be read as a MATLAB file: {error}") from None


def _without_empty_rows(table: Table) -> Table:
    """Leaves out rows with no value, and copies of the header, which joining files leaves behind."""
    if not table.columns:
        raise InputError(f"{table.source} is empty.")
    unwanted = _rows_equal_to([""] * len(table.columns), table)
    if table.names and table.from_text:
        unwanted = unwanted | _rows_equal_to(table.names, table)
    if unwanted.all():
        raise InputError(f"{table.source} has no rows.")
    return replace(table, columns=[cells[~unwanted] for cells in table.columns]) if unwanted.any() else table


def _rows_equal_to(texts: list[str], table: Table) -> np.ndarray:
    equal = np.ones(len(table.columns[0]), bool)
    for cells, text in zip(table.columns, texts, strict=True):
        if equal.any():
            equal &= cells.isin([text]).to_numpy() if text else is_blank(cells)
    return equal
