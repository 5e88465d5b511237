"""Ids and their integer codes.

Ids are text or integers. Spellings that only a program can tell apart are one id: 7, "7" and "7.0", or a name with a
no-break space in place of a space. "007" is another id than "7".
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_INTEGER = r"0|-?[1-9][0-9]{0,18}"


def as_text(ids: Iterable[Any]) -> pd.Index:
    """Ids of any type as text, which is the same whether they come one by one or as a column."""
    if isinstance(ids, pd.Index) and ids.inferred_type in ("string", "integer"):
        return ids.astype(str)
    return pd.Index([name.decode(errors="replace") if type(name) is bytes else str(name) for name in ids], dtype=str)


def plain_spelling(ids: pd.Index) -> pd.Index:
    """The text that all spellings of an id share."""
    text = pc.utf8_normalize(pa.array(as_text(ids).array, pa.large_string()), "NFC")
    text = pc.replace_substring_regex(text, r"[\x{200b}\x{feff}]", "")  # invisible marks that copying leaves behind
    text = pc.utf8_trim_whitespace(pc.replace_substring_regex(text, r"[\x{a0}\x{202f}]", " "))
    return pd.Index(pc.replace_substring_regex(text, r"^(-?\d+)\.0+$", r"\1").to_pandas(), dtype=str)


def merge_spellings(text: pd.Index) -> tuple[np.ndarray, pd.Index]:
    """Codes for `text` into the distinct ids. Each keeps its shortest spelling, and whole numbers lose a ".0"."""
    codes, plain = plain_spelling(text).factorize()
    if is_integer(plain).all():
        return codes, plain
    spellings = in_order(text.unique()) if len(plain) < len(text) else text
    by_plain = pd.Series(spellings, plain_spelling(spellings))
    return codes, pd.Index(by_plain[~by_plain.index.duplicated()].loc[plain].array)


def in_order(ids: pd.Index) -> pd.Index:
    """Sorts ids by the length of their text and then by the text, so that integers and their text sort alike."""
    text = ids.astype(str)
    by_text = text.argsort()
    return ids[by_text[np.argsort(text.str.len().to_numpy()[by_text], kind="stable")]]


def is_integer(text: pd.Index) -> np.ndarray:
    """Whether each text is exactly how an int64 prints."""
    digits = text.str.lstrip("-")
    fits = (digits.str.len() < 19) | (digits <= str(np.iinfo(np.int64).max))
    return np.asarray(text.str.fullmatch(_INTEGER) & fits, bool)


class Vocabulary:
    """Distinct ids, each coded by its position."""

    def __init__(self, ids: pd.Index) -> None:
        self.ids = ids

    def __len__(self) -> int:
        return len(self.ids)

    def codes(self, ids: pd.Index | pd.Categorical) -> np.ndarray:
        """The code of each id, or -1: int32 [ids]."""
        if isinstance(ids, pd.Categorical):
            return self.codes(ids.categories)[ids.codes]
        # The ids take the vocabulary's type, never the reverse, so that its hash table is built only once.
        if self.ids.dtype == np.int64 and ids.dtype != np.int64:
            text, codes = plain_spelling(ids), np.full(len(ids), -1, np.int32)
            integer = is_integer(text)
            codes[integer] = self.ids.get_indexer(text[integer].astype(np.int64))
            return codes
        codes = self.ids.get_indexer(ids if self.ids.dtype == np.int64 else as_text(ids)).astype(np.int32)
        if self.ids.dtype != np.int64 and (missed := codes < 0).any():
            codes[missed] = self._by_plain_spelling.reindex(plain_spelling(ids[missed]), fill_value=-1)
        return codes

    def extended(self, ids: pd.Index) -> "Vocabulary":
        """These ids, then the new ones among `ids`, in order. They stay integers if the new ones allow it."""
        new = in_order(as_text(ids[self.codes(ids) < 0]))
        if new.empty:
            return self
        plain = plain_spelling(new)
        if self.ids.dtype == np.int64 and is_integer(plain).all():
            return Vocabulary(self.ids.append(plain.unique().astype(np.int64)))
        return Vocabulary(self.ids.astype(str).append(new[~plain.duplicated()]))

    @cached_property
    def _by_plain_spelling(self) -> pd.Series:
        codes = pd.Series(np.arange(len(self.ids)), plain_spelling(self.ids))
        return codes[~codes.index.duplicated()]
