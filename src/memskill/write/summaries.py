"""The notes that `consolidate` makes of a cluster: one line for each source, which follows that source."""

from __future__ import annotations

from memskill.entry import Entry, lead
from memskill.formats import links
from memskill.kinds import SUMMARY_SOURCE
from memskill.search import graph
from memskill.text import secrets
from memskill.write.draft import Draft

_LONGEST = 200


def line(source: Entry, target: str) -> str:
    said = links.WIKILINK.sub(r"\1", lead(secrets.mask(source.text or source.title), _LONGEST)).replace("`", "")
    return f"- {said} ([[{target}]])"


def follow(draft: Draft, old: Entry, new: Entry | None) -> None:
    """A summary must not go on saying what its source no longer does."""
    read = draft.shelf.read
    for found in read(lambda index: graph.backlinks(index, old)):
        summary = draft.find(found.id) if found.source == SUMMARY_SOURCE and found.path not in draft.restored else None
        if summary is None or summary.status == "conflict":
            continue
        lines = []
        for each in summary.text.split("\n"):
            target = next(reversed(links.inline(each)), "")
            if not read(lambda index: graph.leads_to(index, target, old)):  # noqa: B023 - it is called at once
                lines.append(each)
            elif new and new.status == "active":
                lines.append(line(new, target))
        status = "archived" if not lines and summary.status == "active" else summary.status
        draft.update(summary._replace(text="\n".join(lines) or summary.title, status=status))
