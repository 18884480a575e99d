"""One id in two files: git leaves that where one side moved an entry and the other moved or changed it."""

from __future__ import annotations

from collections.abc import Sequence

from memskill import kinds
from memskill.merge import entries
from memskill.merge.ancestry import Ancestry
from memskill.merge.entries import Version


def joined(versions: Sequence[Version], past: Ancestry, logged: Sequence[str]) -> list[Version]:
    """What a sync makes of them. A copy that was made by hand stays as it is. `logged` are the log's messages."""
    kept, *rest = versions
    others = []
    for version in rest:
        is_merge, base = _ancestor(kept, version, past, logged)
        kept, *more = entries.resolve(base, kept, version) if is_merge else (kept, version)
        others += more
    return [kept, *others]


def _words(version: Version) -> tuple[str, str]:
    entry = version.entry
    return entry.title, entry.body


def _ancestor(first: Version, second: Version, past: Ancestry, logged: Sequence[str]) -> tuple[bool, Version | None]:
    """Whether the two are sides of a merge, and the version from which both came, if that is known."""
    commits: dict[Version, str] = {}
    for commit, version in past.versions(first.id):
        commits.setdefault(version, commit)
        if first in commits and second in commits:
            break

    def source(side: Version) -> str:
        # Git may have merged other lines into it since, such as a link.
        alike = (each for each in commits if each.path == side.path and _words(each) == _words(side))
        return commits.get(side) or commits.get(next(alike, side), "")

    if source(first) and source(second):
        return True, past.at_fork(first.id, source(first), source(second))
    for side, other in ((first, second), (second, first)):
        # Git may take a new note for this one renamed, and put this one's changes under the new name.
        notes = (each for each in commits if kinds.kind_of(each.path) == kinds.NOTE and each.path != other.path)
        real = next((each for each in notes if _words(each) == _words(side)), None)
        if real and kinds.kind_of(side.path) == kinds.NOTE and source(other) and not _was_written(side, [], logged):
            base = past.at_fork(first.id, commits[real], source(other))
            if base and base.path == real.path and base != real:
                return True, entries.renamed(base, side.path)
    # This clone lacks the commits of a side that was squashed or rebased elsewhere.
    unseen = [side for side in (first, second) if not source(side)]
    earlier = [each for each in commits if each not in (first, second)]
    if not all(_was_written(side, earlier, logged) for side in unseen):
        return False, None
    for side in unseen:
        in_place = [each for each in earlier if each.path == side.path]
        # Of several wordings, it could not be told which this side had seen.
        found = [each for each in earlier if _words(each) == _words(side)] or (
            in_place if len(set(map(_words, in_place))) == 1 else []
        )
        if found:
            return True, found[0]
    return True, None


def _was_written(side: Version, earlier: Sequence[Version], logged: Sequence[str]) -> bool:
    """Whether the entry is known to have been in that file, as a copy that was made by hand is not."""
    title = side.entry.title
    if any(each.path == side.path and each.entry.title == title for each in earlier):
        return True
    return any(side.path in message and (f'"{title}"' in message or side.id in message) for message in logged)
