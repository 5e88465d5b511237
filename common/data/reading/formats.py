"""Any source of rows to a `Table`. Each format is left to its library."""

import io
import os
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.dataset
import pyarrow.json
import scipy.io
from scipy import sparse

from common.data.reading import text
from common.data.reading.files import check_size, read_bytes, read_text
from common.data.reading.header import find_header
from common.data.reading.table import Hints, Table, check_shape, is_blank
from common.errors import InputError

type Source = str | os.PathLike[str] | pd.DataFrame | sparse.sparray | sparse.spmatrix


def read_table(source: Source, what: str, hints: Hints) -> Table:
    """Reads at least one row. `what`, such as "ratings", names a source that has no file name."""
    if isinstance(source, pd.DataFrame):
        table = replace(_from_frame(f"the {what} DataFrame", "in memory", source), in_memory=True)
    elif sparse.issparse(source):
        entries = sparse.coo_array(source).tocsr().tocoo()  # as in SciPy, repeats add up and a stored 0 is no entry
        frame = pd.DataFrame({"user": entries.row, "item": entries.col, "rating": entries.data})[entries.data != 0]
        table = replace(_from_frame(f"the {what} matrix", "in memory", frame), in_memory=True)
    elif isinstance(source, str | os.PathLike):
        table = _from_file(Path(source).expanduser(), hints)
    else:
        raise InputError(f"The {what} must be a path, a DataFrame or a sparse matrix, not {type(source).__name__}.")
    unwanted = _rows_equal_to([""] * len(table.columns), table)
    if table.names and table.from_text:  # joining files leaves copies of the header behind
        unwanted |= _rows_equal_to(table.names, table)
    return table.without(unwanted)


def _from_file(path: Path, hints: Hints) -> Table:
    ending = ".parquet" if path.is_dir() else re.sub(r"\.(gz|bz2|xz|zip)$", "", path.name.lower())
    if ending.endswith((".mtx", ".npy", ".npz", ".pkl", ".tar", ".tgz")):
        raise InputError(f"{path} is in a format that cannot be read. Save the table as CSV or Parquet.")
    read = next((read for endings, read in _FORMATS.items() if ending.endswith(endings)), None)
    try:
        return read(path, hints) if read else text.parse(str(path), read_text(path, hints.encoding), hints)
    except Exception as error:  # each library has errors of its own for a damaged file
        raise error if isinstance(error, InputError) else InputError(f"{path} cannot be read: {error!s:.100}") from None


def _from_frame(source: str, form: str, frame: pd.DataFrame) -> Table:
    check_shape(source, *frame.shape)
    if any(name is not None for name in frame.index.names):  # after set_index or groupby
        frame = frame.reset_index([name for name in frame.index.names if name is not None and name not in frame])
    names = [str(name) for name in frame.columns] if any(isinstance(name, str) for name in frame.columns) else None
    index = pd.RangeIndex(1, len(frame) + 1, name="row")
    return Table(source, form, names, [pd.Series(cells.array, index, copy=False) for _, cells in frame.items()])


def _parquet(path: Path, hints: Hints) -> Table:
    files = pyarrow.dataset.dataset(path, partitioning="hive")
    check_shape(str(path), files.count_rows(), len(files.schema))
    check_size(path, sum(group.total_byte_size for part in files.get_fragments() for group in part.row_groups))
    return _from_frame(str(path), "Parquet", files.to_table().to_pandas(integer_object_nulls=True))


def _json(path: Path, hints: Hints) -> Table:
    rows = pyarrow.json.read_json(io.BytesIO(read_text(path, hints.encoding)))
    return _from_frame(str(path), "JSON Lines", rows.to_pandas(integer_object_nulls=True))


def _matlab(path: Path, hints: Hints) -> Table:
    stream = io.BytesIO(read_bytes(path))
    arrays = scipy.io.whosmat(stream)
    if len(arrays) != 1 or len(arrays[0][1]) != 2 or arrays[0][2] in ("sparse", "struct", "cell", "char"):
        raise ValueError("it must hold one numeric table and nothing else")
    check_size(path, 8 * int(np.prod(arrays[0][1])))
    return _from_frame(str(path), "MATLAB", pd.DataFrame(scipy.io.loadmat(stream)[arrays[0][0]]))


def _workbook(path: Path, hints: Hints) -> Table:
    stream = io.BytesIO(read_bytes(path))
    if zipfile.is_zipfile(stream):
        check_size(path, sum(member.file_size for member in zipfile.ZipFile(stream).infolist()), expanded=True)
    sheets = pd.read_excel(stream, None, header=None, dtype=str, na_filter=False, engine="calamine")
    sheets = {name: sheet.set_axis(sheet.index + 1) for name, sheet in sheets.items() if not sheet.empty}
    if len(sheets) != 1:
        raise InputError(f"{path} must have one sheet of rows, but has {len(sheets)}: {', '.join(sheets)[:80]}.")
    ((name, sheet),) = sheets.items()
    sheet = sheet.loc[:, (sheet != "").any()].rename_axis("row")
    rows = {number: [cell.strip() for cell in cells] for number, *cells in sheet[:1000].itertuples() if any(cells)}
    names, first = find_header(str(path), rows, hints)
    return Table(str(path), f"sheet {name!r}", names, [cells for _, cells in sheet.loc[first:].items()], from_text=True)


def _rows_equal_to(texts: list[str], table: Table) -> np.ndarray:
    equal = np.ones(len(table.columns[0]) if table.columns else 0, bool)
    for cells, wanted in zip(table.columns, texts, strict=True):
        if equal.any():
            equal &= cells.isin([wanted]).to_numpy() if wanted else is_blank(cells)
    return equal


_FORMATS = {(".parquet", ".pq"): _parquet, (".json", ".jsonl", ".ndjson"): _json, (".mat",): _matlab}
_FORMATS[".xlsx", ".xlsm", ".xls", ".ods"] = _workbook
