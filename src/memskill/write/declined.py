"""What the user forgot, purged or rejected, so that it does not come back by itself."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from memskill.entry import Entry
from memskill.storage import files
from memskill.storage.places import Place
from memskill.text import claims, prose, sameness, secrets

FORGOTTEN, REJECTED, PURGED = "forgotten", "rejected", "purged"
_FILE = "declined.json"
_READ = 4000


def keys(texts: Iterable[str]) -> set[str]:
    """Of each text, and of each sentence in it that says enough to be known by."""
    texts = list(filter(None, texts))
    parts = (part for text in texts for part in prose.sentences(text) if len(claims.key_terms(part)) > 1)
    return set(map(claims.key, [*texts[:1], *parts]))


class Declined:
    """Changed only under the vault's lock."""

    def __init__(self, place: Place) -> None:
        self._path = place.state(_FILE)
        self._rows: list[dict[str, Any]] = files.read_state(self._path).get("declined", [])

    def add(self, why: str, entry: Entry, *, about: str = "") -> None:
        """`about` is the entry that a rejected proposal would have changed or replaced."""
        row = {"why": why, "id": entry.id, "about": about, "keys": sorted(keys([entry.text, entry.quote]))}
        self._rows.append(row | {"text": secrets.mask(entry.text[:_READ]), "namespace": entry.namespace})
        self._save()

    def withdraw(self, why: str, entry: Entry, *, about: str = "") -> None:
        """Take back what `add` noted."""
        noted = (why, entry.id, about, sorted(keys([entry.text, entry.quote])))
        self._rows = [row for row in self._rows if (row["why"], row["id"], row["about"], row["keys"]) != noted]
        self._save()

    def purge(self, entry_id: str, keys: set[str]) -> None:
        """Keep keys alone, from which the words cannot be read."""
        gone = [row for row in self._rows if entry_id in (row["id"], row["about"]) or keys.intersection(row["keys"])]
        keys = keys.union(*(row["keys"] for row in gone))
        self._rows = [row for row in self._rows if row not in gone]
        self._rows.append({"why": PURGED, "id": entry_id, "about": "", "keys": sorted(keys), "text": ""})
        self._save()

    def _save(self) -> None:
        files.write_state(self._path, {"declined": self._rows})

    @property
    def purged(self) -> set[str]:
        return {key for row in self._rows if row["why"] == PURGED for key in row["keys"]}

    def why(self, entry: Entry, *, about: str = "", only: str = "") -> str:
        """How this entry, or one that says the same, was declined; or an empty string."""
        key = claims.key(entry.text)
        for row in reversed(self._rows):
            applies = row["about"] == about and only in ("", row["why"])
            applies = applies and row.get("namespace", "") in ("", entry.namespace)
            if applies and ((row["id"] == entry.id and not about) or _stands_for(row, entry.text[:_READ], key)):
                return str(row["why"])
        return ""


def _stands_for(row: dict[str, Any], text: str, key: str) -> bool:
    """A key does not tell "A before B" from "B before A", so it decides only where the words were not kept."""
    kept = row["text"]
    if kept and sameness.is_same(kept, text):
        return True
    if key not in row["keys"]:
        return False
    if kept and key in keys([kept]):
        return any(sameness.is_same(sentence, text) for sentence in prose.sentences(kept))
    return not kept or sameness.compare(kept, text) != sameness.OPPOSITE
