"""A real write, search and undo, in a vault and state that are thrown away."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator

from memskill.errors import MemskillError
from memskill.vault.core import Vault


@contextlib.contextmanager
def _scratch() -> Iterator[Vault]:
    before = os.environ.get("MEMSKILL_HOME")
    with tempfile.TemporaryDirectory(prefix="memskill-doctor-", ignore_cleanup_errors=True) as folder:
        os.environ["MEMSKILL_HOME"] = os.path.join(folder, "state")
        try:
            with contextlib.closing(Vault.init(os.path.join(folder, "vault"), model=False)) as vault:
                yield vault
        finally:
            if before is None:
                del os.environ["MEMSKILL_HOME"]
            else:
                os.environ["MEMSKILL_HOME"] = before


def failure() -> str | None:
    """Which step failed, and why."""
    step = "making a vault"
    try:
        with _scratch() as vault:
            step = "a write"
            saved = vault.remember("Tulips want cold winters")
            step = "a search"
            if not saved.entry or [hit.entry.id for hit in vault.search("tulips in winter")] != [saved.entry.id]:
                return "a search did not find what was just written."
            step = "an undo"
            vault.undo(saved.change)
            return "an undo left its entry behind." if vault.search("tulips in winter") else None
    except (MemskillError, OSError) as error:
        return f"{step} failed: {error}"
