"""From the files that git left to those that a sync would have made. Reads see the result, and a write stores it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from memskill import kinds
from memskill.entry import Entry
from memskill.errors import FormatError
from memskill.formats import frontmatter, journal, links, listings
from memskill.formats.document import Document
from memskill.formats.listings import Catalog
from memskill.formats.memory_file import MemoryFile
from memskill.merge import entries, files, lines, trees
from memskill.merge.ancestry import Ancestry
from memskill.merge.entries import Version
from memskill.merge.trees import Tree

# What stands in place of a version: nothing, itself revised, or a conflict's copy.
Replaced = dict[Version, list[Version]]


def mend(tree: Tree, log: str, ancestry: Ancestry | None = None) -> dict[str, bytes]:
    """The tree may leave out files, but for those that share an entry with it, list it or link to it."""
    ancestry = ancestry or Ancestry("")
    result = _untangled(tree, log, ancestry)
    for step in (_joined, _with_one_successor):
        # A file whose encoding cannot hold the other side's text stays as it is, and `lint` names it.
        with suppress(FormatError):
            result = _replaced(result, step(result, log, ancestry), log)
    for path in [path for path in result if kinds.kind_of(path) == kinds.CATALOG]:
        result[path] = _recounted(path, result, tree, log, ancestry)
    return result


def within_file(path: str, data: bytes, log: str, ancestry: Ancestry) -> bytes | None:
    """One file without its markers, as the driver would leave it: with all that either side has put in it."""
    if not lines.conflict_markers(path, data):
        return data
    return lines.packed(path, _merged(path, data, "", log, ancestry, lambda _: False))


def _versions(tree: Tree, log: str) -> list[Version]:
    blocks = (block for path in trees.entry_paths(tree, log) for block in MemoryFile(path, tree[path]).blocks)
    return [Version.of(block) for block in blocks if not block.conflict]


def _untangled(tree: Tree, log: str, ancestry: Ancestry) -> dict[str, bytes]:
    """Each file that git could not merge as the driver would have merged it, and each note in a file of its own."""
    result = dict(tree)
    spare = _spare_names(tree, log, ancestry)
    held = (path for path in tree if path != log and path not in spare)
    ids_in = {path: {block.id for block in MemoryFile(path, tree[path]).blocks} for path in held}
    holders = Counter(name for names in ids_in.values() for name in names)
    taken = listings.removal_counts(tree.get(log, b""))
    for path, data in sorted(tree.items()):

        def is_elsewhere(name: str, own: Collection[str] = ids_in.get(path, ())) -> bool:
            return holders[name] > 1 if name in own else name in holders

        made = {} if path in spare else _merged(path, data, "", log, ancestry, is_elsewhere)
        names = {path, *ids_in.get(path, ())}
        if kinds.kind_of(path) == kinds.MEMORY_INDEX:
            names = set(taken)
        if not names.isdisjoint(taken) and (base := _before_its_deletion(path, names, tree, log, ancestry)):
            made = trees.merge({path: base}, made, {}, log=log, is_elsewhere=is_elsewhere)
        if made == {path: data} or any(result.get(name, made[name]) != made[name] for name in made.keys() - {path}):
            continue
        del result[path]
        result |= made
        if kinds.kind_of(path) == kinds.NOTE and path != log:
            notes = [version.entry for version in _versions(made, log)]
            # The list may have any of these under the one name that they shared.
            _list(result, path, [note._replace(path=path) for note in notes] or [Entry(path=path)], notes)
    return result


def _spare_names(tree: Tree, log: str, ancestry: Ancestry) -> set[str]:
    """Where both sides renamed a note, git leaves its conflict under both names. That of the winner is enough."""
    names: dict[bytes, list[str]] = {}
    for path in trees.entry_paths(tree, log):
        data = tree[path]
        if kinds.kind_of(path) == kinds.NOTE and (
            lines.conflict_sides(path, data) or len(lines.unpacked(path, data)) > 1
        ):
            names.setdefault(data, []).append(path)
    spare: set[str] = set()
    for data, (first, *others) in names.items():
        if others:
            winner = _merged(first, data, "", log, ancestry, lambda _: False).get(first)
            name = frontmatter.read(lines.of(first, winner))[0].get("name")
            kept = next((path for path in others if path.rpartition("/")[2] == f"{name}.md"), first)
            spare |= {first, *others} - {kept}
    return spare


def _before_its_deletion(path: str, names: Collection[str], tree: Tree, log: str, ancestry: Ancestry) -> bytes:
    """Git keeps the whole of a file that one side changed, though the other took out all that was in it."""

    def logged(data: bytes) -> Counter[tuple[str, str]]:
        about = ((op, message) for _, op, message in listings.read_log(log, data) if any(n in message for n in names))
        # One side may have withdrawn a line's title.
        return Counter((op, listings.without_any_name(message)) for op, message in about)

    for commit, fork in ancestry.deletions(path, tree[path]):
        before = logged(ancestry.read(fork, log))
        there, here = logged(ancestry.read(commit, log)) - before, logged(tree[log]) - before
        # The log tells whether that side was merged at all, and whether it thought better of it.
        if any(op in ("forget", "move") for op, _ in there) and there <= here and all(op != "undo" for op, _ in here):
            return ancestry.read(fork, path)
    return b""


def _merged(
    path: str, data: bytes, commit: str, log: str, ancestry: Ancestry, is_elsewhere: Callable[[str], bool]
) -> Tree:
    """Git's own three versions are best: it may have lined up two entries, and then a side's lines are a mixture."""
    count, split = len(lines.conflict_markers(path, data)), lines.conflict_sides(path, data)
    sides: list[Tree] = [{}, *({path: side} for side in split or ())]
    for origin in ancestry.origins(path, data, commit) if count else ():
        base, *others = origin.versions
        if (
            base in others
            or not all(others)
            or any(len(lines.conflict_markers(path, each)) >= count for each in others)
        ):
            continue
        if lines.came_from(path, data, *origin.versions):
            sides = [
                _merged(path, each, at or "HEAD", log, ancestry, is_elsewhere) if each else {}
                for each, at in zip(origin.versions, origin.commits, strict=True)
            ]
            break
        if origin.is_sure and base:
            sides[0] = {path: base}
    if len(sides) == 1:
        return lines.unpacked(path, data)
    return trees.merge(*sides, log=log, is_elsewhere=is_elsewhere)


def _joined(tree: Tree, log: str, ancestry: Ancestry) -> Replaced:
    """Each id once, and none that was purged."""
    by_id: dict[str, list[Version]] = {}
    for version in _versions(tree, log):
        by_id.setdefault(version.id, []).append(version)
    gone = set(listings.purged_ids(tree.get(log, b"")))
    due = {name: versions for name, versions in by_id.items() if len(versions) > 1 or name in gone}
    ancestry.follow(sorted(due))
    logged = [message for _, _, message in listings.read_log(log, tree.get(log, b""))] if due else []
    replaced: Replaced = {}
    for name, versions in due.items():
        if name in gone and _outlived_its_purge(versions, log, ancestry):
            copies = (each for listed in by_id.values() for each in listed if each.entry.conflict_with == name)
            replaced |= {version: [] for version in (*versions, *copies)}
        elif (kept := _twins_merged(versions, ancestry, logged)) != versions:
            kept[1:] = [each for each in kept[1:] if each.id == name or each.id not in by_id]
            replaced |= {version: [] for version in versions}
            for each in kept:
                # A note's copy has a name of its own, and takes the place of the note that lost.
                places = (v for v in versions if each.path in (v.path, f"{kinds.stem(v.path)}.{each.id}.md"))
                replaced[next(places)].append(each)
    return replaced


def _outlived_its_purge(versions: Sequence[Version], log: str, ancestry: Ancestry) -> bool:
    """Whether it was changed on a side that had not heard of the purge. Otherwise it was put back on purpose."""
    name = versions[0].id
    unaware = [(commit, version) for commit, version in ancestry.versions(name) if version in versions]
    return any(
        name not in listings.purged_ids(ancestry.read(at, log)) and not ancestry.was_removed(each)
        for at, each in unaware[-1:]
    )


def _with_one_successor(tree: Tree, log: str, _: Ancestry) -> Replaced:
    versions = {version.id: version for version in _versions(tree, log) if "supersede" in "".join(version.lines)}
    changed = entries.with_one_successor({name: version.entry for name, version in versions.items()})
    return {versions[name]: [versions[name].revised(entry)] for name, entry in changed.items()}


def _replaced(tree: Tree, replaced: Replaced, log: str) -> dict[str, bytes]:
    result = dict(tree)
    replaced = _with_links(tree, replaced, log)
    by_file: dict[str, Replaced] = {}
    for old, new in replaced.items():
        by_file.setdefault(old.path, {})[old] = new
    for path, own in sorted(by_file.items()):
        before, after = [old.entry for old in own], [each.entry for new in own.values() for each in new]
        after = [entry._replace(status="conflict") if entry.conflict_with else entry for entry in after]
        if kinds.kind_of(path) == kinds.NOTE:
            del result[path]
            for each in (each for new in own.values() for each in new):
                result[each.path] = lines.encoded(each.path, list(each.lines), tree[path])
            _list(result, path, before, after)
            continue
        file = MemoryFile(path, result[path])
        for old, new in own.items():
            if new:
                file.rewrite(old.id, list(new[0].lines))
            else:
                file.remove(old.id)
        result[path] = file.document.encode()
        if file.kind == kinds.JOURNAL:
            _point(result, path, before, after)
        elif not any(map(str.strip, file.document.lines)):
            del result[path]
    return result


def _with_links(tree: Tree, replaced: Replaced, log: str) -> Replaced:
    """Links follow an entry to the one place where it is now."""
    kept = {each.id: each.entry for new in replaced.values() for each in new}
    now = {links.key(links.address(old.entry)): kept.get(old.id) for old in replaced}
    now = {key: entry for key, entry in now.items() if not entry or key != links.key(links.address(entry))}
    result = dict(replaced)
    others = [version for version in _versions(tree, log) if version not in replaced] if now else []
    for version in others:
        now.pop(links.key(links.address(version.entry)), None)
    for old in (*replaced, *others):
        new = result.get(old, [old])
        linked = [trees.relinked(each, links.inline("\n".join(each.lines)), now) for each in new]
        if linked != new:
            result[old] = linked
    return result


def _list(tree: dict[str, bytes], path: str, before: Sequence[Entry], after: Sequence[Entry]) -> None:
    """Have `MEMORY.md` follow what became of the note at `path`."""
    listing = listings.note_list_of(path)
    if listing not in tree:
        return
    document = Document(listing, tree[listing])
    for entry in before:
        listings.follow_note(document, entry, next((each for each in after if each.path == path), None))
    for entry in after:
        if not entry.conflict_with:
            listings.follow_note(document, None, entry)
    tree[listing] = document.encode()
    if not document.lines:
        del tree[listing]


def _point(tree: dict[str, bytes], path: str, before: Sequence[Entry], after: Sequence[Entry]) -> None:
    """Have `Current state` follow what became of some entries of a journal or a month file."""
    if (path := kinds.journal_of(path)) not in tree:
        return
    file = MemoryFile(path, tree[path])
    gained = sum(entry.type == "decision" for entry in after) - sum(entry.type == "decision" for entry in before)
    count = (journal.counted_decisions(file.document.lines) or 0) + gained
    journal.settle_state(file.document, count, former=before, entries=[*file.entries, *after], listed=after)
    journal.mark_empty(file.document, is_empty=not file.blocks)
    tree[path] = file.document.encode()


def _recounted(listing: str, tree: Tree, before: Tree, log: str, ancestry: Ancestry) -> bytes:
    """Where both sides added one to a count, git sees one change. A count that is off for another reason stays."""
    folder = listing.partition("/")[0]
    listed = Catalog(listing, tree[listing]).counts
    counts: dict[str, int | None] = {}
    for path in sorted({*tree, *before}):
        if kinds.kind_of(path) == kinds.TOPIC and path.startswith(f"{folder}/"):
            name, count = path.partition("/")[2], len(MemoryFile(path, tree[path]).blocks) if path in tree else None
            is_merged = tree[listing] != before[listing] or tree.get(path) != before.get(path)
            if name in listed and listed[name] != count and (is_merged or ancestry.came_by_git(path, log)):
                counts[name] = count
    if not counts:
        return tree[listing]
    return files.merged_catalog(listing, [tree[listing]] * 3, counts) or tree[listing]


def _twins_merged(versions: Sequence[Version], ancestry: Ancestry, logged: Sequence[str]) -> list[Version]:
    """What a sync makes of one id in two files, which git leaves where one side moved it and the other changed it.

    A copy that was made by hand stays as it is. `logged` are the log's messages.
    """
    kept, *rest = versions
    others = []
    for version in rest:
        is_merge, base = _ancestor(kept, version, ancestry, logged)
        kept, *more = entries.resolve(base, kept, version) if is_merge else (kept, version)
        others += more
    return [kept, *others]


def _words(version: Version) -> tuple[str, str]:
    entry = version.entry
    return entry.title, entry.body


def _ancestor(
    first: Version, second: Version, ancestry: Ancestry, logged: Sequence[str]
) -> tuple[bool, Version | None]:
    """Whether the two are sides of a merge, and the version from which both came, if that is known."""
    commits: dict[Version, str] = {}
    for commit, version in ancestry.versions(first.id):
        commits.setdefault(version, commit)
        if first in commits and second in commits:
            break

    def source(side: Version) -> str:
        # Git may have merged other lines into it since, such as a link.
        alike = (each for each in commits if each.path == side.path and _words(each) == _words(side))
        return commits.get(side) or commits.get(next(alike, side), "")

    if source(first) and source(second):
        return True, ancestry.at_fork(first.id, source(first), source(second))
    for side, other in ((first, second), (second, first)):
        # Git may take a new note for this one renamed, and put this one's changes under the new name.
        notes = (each for each in commits if kinds.kind_of(each.path) == kinds.NOTE and each.path != other.path)
        real = next((each for each in notes if _words(each) == _words(side)), None)
        if real and kinds.kind_of(side.path) == kinds.NOTE and source(other) and not _was_written(side, [], logged):
            base = ancestry.at_fork(first.id, commits[real], source(other))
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
        if len(set(map(_words, in_place))) > 1:
            in_place = []
        if found := [each for each in earlier if _words(each) == _words(side)] or in_place:
            return True, found[0]
    return True, None


def _was_written(side: Version, earlier: Sequence[Version], logged: Sequence[str]) -> bool:
    """Whether the entry is known to have been in that file, as a copy that was made by hand is not."""
    title = side.entry.title
    if any(each.path == side.path and each.entry.title == title for each in earlier):
        return True
    return any(side.path in message and (f'"{title}"' in message or side.id in message) for message in logged)
