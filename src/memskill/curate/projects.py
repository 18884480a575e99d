"""Projects and their journals, for the front ends."""

from __future__ import annotations

from collections.abc import Sequence

from memskill.formats.journal import Drift
from memskill.kinds import JOURNAL_FILE
from memskill.results import Saved
from memskill.write import projects, screen
from memskill.write.access import Access
from memskill.write.draft import Draft


def listed(access: Access) -> tuple[list[str], list[str]]:
    """The active ones, and the archived ones."""
    return projects.names(access.place.root), projects.names(access.place.root, archived=True)


def new(access: Access, name: str, purpose: str) -> Saved:
    for what, text in (("the name", name), ("the purpose", purpose)):
        screen.refuse_secrets(text, what)
    plain = screen.line(name, "The name")
    return projects.new(
        access.writer_for(),
        name if name.strip() == plain else plain,
        screen.line(purpose, "The purpose"),
    )


def move(access: Access, name: str, *, to_archive: bool, preview: bool = False) -> tuple[Saved, list[str]]:
    return projects.move(access.writer_for(), name, to_archive=to_archive, preview=preview)


def _journals(access: Access, names: Sequence[str]) -> list[str]:
    given = (name.removesuffix(JOURNAL_FILE).rstrip("/") for name in names)
    return [
        JOURNAL_FILE if name in ("", ".") else f"{projects.named(access.place.root, name)}/{JOURNAL_FILE}"
        for name in given
    ]


def check(access: Access, names: Sequence[str], *, fix: bool = False) -> tuple[list[Drift], Saved | None]:
    """How each journal stood, and the change that mended those that had drifted."""
    draft = Draft(access.library().shelves[0])
    found = projects.drift(
        draft,
        [path for path in _journals(access, names) if draft.original(path)] if names else projects.live_journals(draft),
    )
    drifted = [each.path for each in found if each.status != "OK"]
    return found, projects.mend_journals(access.writer_for(), drifted) if fix and drifted else None


def rotate(
    access: Access, names: Sequence[str], most_kb: int, keep: int, *, preview: bool
) -> tuple[Saved, dict[str, int]]:
    writer = access.writer_for()
    return projects.rotate(writer, _journals(access, names), most_kb * 1024, keep, preview=preview)
