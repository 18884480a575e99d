"""Comparing entries by the vectors that the index holds already, so that no model is loaded."""

from __future__ import annotations

from collections.abc import Iterator
from math import gcd

import numpy as np

from memskill.curate.survey import Survey

_BLOCK = 256  # Entries compared with all others at once, which keeps the memory linear.
_NEIGHBOURS = 3
_LEAST = 0.6


class Meanings:
    """One vector for each current entry: the mean of its sections."""

    def __init__(self, survey: Survey) -> None:
        stored = dict(survey.index.stored_vectors(survey.model))
        self._docs = [doc for doc in survey.terms if doc in stored]
        self._row = {doc: row for row, doc in enumerate(self._docs)}
        # Each row is a whole number of vectors. Where all rows hold as many, comparing them whole does as well.
        width = gcd(*map(len, stored.values())) or 1
        self._matrix = np.zeros((len(self._docs), width), np.float32)
        for row, doc in enumerate(self._docs):
            self._matrix[row] = np.frombuffer(stored[doc], np.int8).reshape(-1, width).sum(axis=0)
        self._matrix /= np.maximum(np.linalg.norm(self._matrix, axis=1, keepdims=True), 1e-9)

    def nearest(self) -> Iterator[tuple[int, int]]:
        """Each entry with its closest older ones."""
        for start in range(0, len(self._docs), _BLOCK):
            block = self._matrix[start : start + _BLOCK] @ self._matrix[start:].T
            for row, cosines in enumerate(block):
                older = cosines[row + 1 :]
                close = np.flatnonzero(older >= _LEAST)
                for at in close[np.argsort(-older[close], kind="stable")[:_NEIGHBOURS]].tolist():
                    yield self._docs[start + row], self._docs[start + row + 1 + at]

    def cosines(self, pairs: list[tuple[int, int]]) -> dict[tuple[int, int], float]:
        known = [pair for pair in pairs if pair[0] in self._row and pair[1] in self._row]
        found: dict[tuple[int, int], float] = {}
        for start in range(0, len(known), _BLOCK):
            some = known[start : start + _BLOCK]
            first, second = (self._matrix[[self._row[pair[side]] for pair in some]] for side in (0, 1))
            found.update(zip(some, np.einsum("ij,ij->i", first, second).tolist(), strict=True))
        return found
