"""The tests that every engine passes. They run under pytest: subclass `Contract`, and name your engine."""

from __future__ import annotations

import os
from pathlib import Path

from memskill.results import Hit
from memskill.search import engine as search_engine
from memskill.search import filters
from memskill.vault import Vault

_LESSONS = """\
## Retrying webhooks
**Best Practice:**
- Retry failed payment webhooks with exponential backoff

## Rotating certificates
**Best Practice:**
- Rotate the gateway certificates with certbot before they expire

## Vacuuming tables
**Best Practice:**
- Vacuum the invoices table after each bulk import
"""


def _search(vault: Vault, query: str, limit: int = 10, namespace: str | None = None) -> list[Hit]:
    """A search that the default engine had to take over proves nothing."""
    found = vault._search(query, filters.make(None, None, None, namespace, None), limit, False)
    assert not [notice.message for notice in found.warnings if notice.code == search_engine.FALLBACK]
    return list(found.hits)


def _titles(vault: Vault, query: str) -> list[str]:
    return [hit.entry.title for hit in _search(vault, query)]


class Contract:
    """Set `MEMSKILL_HOME` to a scratch folder for these tests, so that they leave no state behind."""

    engine = search_engine.DEFAULT
    model: bool | str = False  # as `Vault.init` takes it

    def open(self, folder: Path) -> Vault:
        """A vault with three lessons, searched by the engine. Extend it to set up more."""
        assert os.environ.get("MEMSKILL_HOME"), Contract.__doc__
        (folder / "knowledge-base").mkdir(parents=True)
        (folder / "knowledge-base" / "operations.md").write_text(_LESSONS, encoding="utf-8")
        vault = Vault.init(folder, policy="auto", model=self.model)
        vault.setup.configure("engine", self.engine)
        assert search_engine.FALLBACK not in [notice.code for notice in vault.setup.catch_up()[1]]
        return vault

    def test_it_finds_entries_and_knows_when_there_is_none(self, tmp_path: Path) -> None:
        vault = self.open(tmp_path / "vault")
        before = {path: path.read_bytes() for path in vault.path.rglob("*") if path.is_file()}
        best = _search(vault, "how do we rotate the gateway certificates?")[0]
        assert (best.entry.title, best.relevant) == ("Rotating certificates", True)
        hits = _search(vault, "vacuum the invoices table, and retry payment webhooks")
        assert {hit.entry.title for hit in hits[:2]} == {"Vacuuming tables", "Retrying webhooks"}
        assert all(0 <= hit.score <= 1 for hit in hits)
        assert not [hit for hit in _search(vault, "a recipe for lemon marmalade") if hit.relevant]
        assert _titles(vault, "--certbot \"(gateway* OR \\ '; $(x)")[0] == "Rotating certificates"
        assert before == {path: path.read_bytes() for path in vault.path.rglob("*") if path.is_file()}

    def test_it_follows_writes_and_edits_by_hand(self, tmp_path: Path) -> None:
        vault = self.open(tmp_path / "vault")
        saved = vault.remember("Warm the thumbnail cache after a deploy", title="Thumbnails", category="operations")
        assert search_engine.FALLBACK not in [notice.code for notice in saved.warnings]
        assert _titles(vault, "warm the thumbnail cache")[0] == "Thumbnails"
        edited = _LESSONS.replace("certbot", "lego")
        (vault.path / "knowledge-base" / "operations.md").write_text(edited, encoding="utf-8")
        assert "Thumbnails" not in _titles(vault, "warm the thumbnail cache")
        assert "lego" in _search(vault, "certificates with lego")[0].entry.text

    def test_it_covers_every_format_and_filters_before_it_cuts(self, tmp_path: Path) -> None:
        vault = self.open(tmp_path / "vault")
        (vault.path / "memory").mkdir()
        for n in range(40):
            text = "Vacuum the invoices table" if n else "The nightly job, among its other chores, can vacuum invoices"
            note = f"---\nname: Note {n}\nmemskill:\n  namespace: u:{'many' if n else 'one'}\n---\n{text}\n"
            (vault.path / "memory" / f"note-{n}.md").write_text(note, encoding="utf-8")
        hits = _search(vault, "vacuum the invoices table", 2, "u:one")
        assert sorted(hit.entry.namespace for hit in hits) == ["", "u:one"]
