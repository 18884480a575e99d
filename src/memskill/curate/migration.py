"""Bringing a mem-skill 1.0 or 1.1 workspace to 1.2: entry by entry, and only by adding."""

from __future__ import annotations

import json
import os
import re

from memskill import kinds
from memskill.formats import jsontext, topic
from memskill.formats.document import Document
from memskill.formats.memory_file import MemoryFile
from memskill.reports.upkeep import MEM_SKILL_VERSION, Migration
from memskill.search.index import Index
from memskill.storage import files as layout
from memskill.write.change import Writer
from memskill.write.draft import Draft


def _add_fields(draft: Draft, path: str) -> int:
    file = draft.file(path)
    document, count = Document(path, draft.original(path) or b""), 0
    for block in reversed(file.blocks):
        if not block.conflict and (lines := topic.upgraded(block.lines, path)) != block.lines:
            document.splice(block.start, block.end, lines)
            count += 1
    if count:
        draft.files[path] = MemoryFile(path, document.encode())
    return count


def _raise_version(draft: Draft) -> str:
    """Return the version that the config had. One that is missing or broken is left so."""
    document = Document(layout.CONFIG, draft.original(layout.CONFIG) or b"")
    try:
        config = json.loads(document.text)
    except (ValueError, RecursionError):
        return "unknown"
    was = str(config.get("version", "")) if isinstance(config, dict) else ""
    if re.fullmatch(r"1\.[01](\.\d+)?", was):
        draft.put(layout.CONFIG, document.encode(jsontext.put(document.text, ["version"], MEM_SKILL_VERSION)))
    return was if re.fullmatch(r"[\d.]{1,12}", was) else "unknown"


def _drafted(draft: Draft) -> Migration:
    paths = draft.shelf.read(Index.blobs)
    topics = [path for path, blob in paths.items() if blob and kinds.kind_of(path) == kinds.TOPIC and "/_" not in path]
    entries = sum(_add_fields(draft, path) for path in topics)
    was = _raise_version(draft)
    root, log = draft.shelf.place.root, draft.shelf.layout.log
    needs_log = log not in paths and any(kinds.kind_of(path) == kinds.CATALOG for path in paths)
    marks = ("_tools/.self-recording-version", "_tools/vgit")
    return Migration(
        was=was,
        entries=entries,
        files=(*sorted(draft.versions()), *([log] if needs_log else [])),
        self_recording=any(os.path.exists(os.path.join(root, mark)) for mark in marks),
    )


def migrate(writer: Writer, *, dry_run: bool) -> Migration:
    found = _drafted(Draft(writer.shelf))
    if dry_run or not found.files:
        return found
    with writer.changing() as draft:
        found = _drafted(draft)
        if not found.files:
            return found
        message = f"Migrated from v{found.was} to v{MEM_SKILL_VERSION}"
        return found._replace(saved=writer.commit(draft, "upgrade", message, outcome="updated"))
