"""Picking entries out of an index by what they hold, without loading the others. Newest first."""

from __future__ import annotations

from collections.abc import Sequence

from memskill.search.indexing.index import Index


def _where(index: Index, test: str, values: Sequence[str]) -> list[int]:
    tests = " OR ".join([test] * len(values))
    sql = f"SELECT doc FROM contents CROSS JOIN entries USING (doc) WHERE {tests} ORDER BY since DESC, doc DESC"
    return [doc for (doc,) in index.db.execute(sql, values)]


def with_field(index: Index, *names: str) -> list[int]:
    """An entry's JSON has only the fields that are set, and a quote within a value is escaped."""
    return _where(index, "instr(data, ?)", [f', "{name}": ' for name in names])


def with_words(index: Index, words: Sequence[str]) -> list[int]:
    return _where(index, "data LIKE ?", [f"%{word}%" for word in words])
