"""Ids and their integer codes. Ids are text or integers, and an integer is the same id as its decimal text."""

import numpy as np
import pandas as pd

_INTEGER = r"0|-?[1-9][0-9]{0,18}"


def in_order(ids: pd.Index) -> pd.Index:
    """Sorts ids by the length of their text and then by the text, so that integers and their text sort alike."""
    text = ids.astype(str)
    by_text = text.argsort()
    return ids[by_text[np.argsort(text.str.len().to_numpy()[by_text], kind="stable")]]


def codes(ids: pd.Series | pd.Index, vocabulary: pd.Index) -> np.ndarray:
    """The position of each id in `vocabulary`, or -1: int32 [ids]."""
    if isinstance(ids, pd.Index) and not isinstance(ids, pd.CategoricalIndex):
        return _positions(ids, vocabulary).astype(np.int32)
    values = pd.Categorical(ids)
    return _positions(values.categories, vocabulary).astype(np.int32)[values.codes]


def extended(vocabulary: pd.Index, ids: pd.Index) -> pd.Index:
    """`vocabulary`, then the ids that it lacks, in order. It holds integers if it did and the new ids allow it."""
    new = in_order(ids[_positions(ids, vocabulary) < 0].astype(str).unique())
    if new.empty:
        return vocabulary
    if vocabulary.dtype == np.int64 and _is_integer(new).all():
        return vocabulary.append(new.astype(np.int64))
    return vocabulary.astype(str).append(new)


def _positions(ids: pd.Index, vocabulary: pd.Index) -> np.ndarray:
    # The ids take the vocabulary's type, never the reverse, so that its hash table is built only once.
    if vocabulary.dtype != np.int64:
        return vocabulary.get_indexer(ids.astype(str))
    if ids.dtype == np.int64:
        return vocabulary.get_indexer(ids)
    text = ids.astype(str)
    integer, positions = _is_integer(text), np.full(len(ids), -1)
    positions[integer] = vocabulary.get_indexer(text[integer].astype(np.int64))
    return positions


def _is_integer(text: pd.Index) -> np.ndarray:
    """Whether each text is exactly how an int64 prints."""
    digits = text.str.lstrip("-")
    fits = (digits.str.len() < 19) | (digits <= str(np.iinfo(np.int64).max))
    return np.asarray(text.str.fullmatch(_INTEGER) & fits, bool)
