"""Texts as sparse vectors of their trigrams or words, in which rare ones count more (TF-IDF)."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from sutra_runtime.core.arrays import Indices, blocks

Terms = tuple[Indices, Indices]
"""For each occurrence of a term: the text that it is in, and a number that stands for the term."""

_TEXTS_A_BLOCK = 8192
_ACCENT = re.compile("[\u0300-\u036f]")
_JOINER = re.compile("(?<=\\w)[-/.'\u2019](?=\\w)")
_BETWEEN_WORDS = re.compile("[\0-/:-@[-`{-\xbf\u2000-\u206f\u3000-\u3003]+")


def unaccented(text: str) -> str:
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))


def folded(text: str) -> str:
    """Without case, accents or punctuation, so that `DSC-W80` is `dscw80`."""
    if not text.isascii():
        text = unaccented(text)
    return _BETWEEN_WORDS.sub(" ", _JOINER.sub("", text.casefold())).strip()


def trigrams(texts: Sequence[str]) -> Terms:
    """Of each word of the folded texts, with a space on each side of it."""
    padded = [f" {text} " for text in texts]
    letters = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32).astype(np.int64)
    owners = np.arange(len(texts)).repeat(list(map(len, padded)))
    inside = np.flatnonzero(letters[1:-1] != ord(" "))
    return owners[inside + 1], letters[inside] << 42 | letters[inside + 1] << 21 | letters[
        inside + 2
    ]


def _of_words(lists: list[list[str]]) -> Terms:
    import xxhash

    keys = map(xxhash.xxh3_64_intdigest, map(str.encode, chain.from_iterable(lists)))
    owners = np.arange(len(lists)).repeat(list(map(len, lists)))
    return owners, np.fromiter(keys, np.uint64, len(owners)).view(np.int64)


def words(texts: Sequence[str]) -> Terms:
    return _of_words([text.split() for text in texts])


def codes(texts: Sequence[str]) -> Terms:
    """The words that have a digit. One that is a little different usually names another thing."""
    return _of_words([[word for word in text.split() if not word.isalpha()] for text in texts])


class TfIdf:
    """`matrix` has a row of length 1 for each of the folded texts, or zeros if it has no term."""

    def __init__(self, texts: Sequence[str], terms: Callable[[Sequence[str]], Terms]) -> None:
        self._terms, self._count = terms, len(texts)
        parts = [self._counted(texts[block]) for block in blocks(len(texts), _TEXTS_A_BLOCK)]
        self._keys = np.unique(np.concatenate([keys for keys, _ in parts]))
        self._texts_with = np.zeros(len(self._keys) + 1, np.intp)  # the last is for unknown terms
        for keys, counts in parts:
            self._texts_with[self._keys.searchsorted(keys)] += np.bincount(
                counts.indices, minlength=len(keys)
            )
        self.matrix = self._weighed(parts)

    def of(self, texts: Sequence[str]) -> Any:
        """Other texts' rows. A term that none of its own has matches nothing, but still counts."""
        return self._weighed([self._counted(texts)])

    def _counted(self, texts: Sequence[str]) -> tuple[Indices, Any]:
        from scipy import sparse

        owners, keys = self._terms(texts)
        keys, columns = np.unique(keys, return_inverse=True)
        places = owners.astype(np.int32), columns.astype(np.int32)
        return keys, sparse.csr_array(
            (np.ones(len(owners), np.float32), places), (len(texts), len(keys))
        )

    def _weighed(self, parts: list[tuple[Indices, Any]]) -> Any:
        from scipy import sparse

        rows, known = [], self._keys
        for keys, counts in parts:
            columns = np.where(np.isin(keys, known), known.searchsorted(keys), len(known))
            rarity = 1 + np.log((1 + self._count) / (1 + self._texts_with[columns]))
            weights = (1 + np.log(counts.data)) * rarity[counts.indices]
            owners = np.arange(counts.shape[0]).repeat(np.diff(counts.indptr))
            weights /= np.sqrt(np.bincount(owners, weights**2))[owners]
            layout = (
                weights.astype(np.float32),
                columns[counts.indices].astype(np.int32),
                counts.indptr,
            )
            rows.append(sparse.csr_array(layout, (counts.shape[0], len(known) + 1)))
        return sparse.vstack(rows, format="csr")
