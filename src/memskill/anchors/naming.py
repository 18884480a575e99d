"""Which of a project's files an entry names."""

from __future__ import annotations

import os
import re

from memskill import kinds
from memskill.storage import places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.entry import Entry

# In an anchor, in place of a blob.
FOLDER, ABSENT = "folder", "absent"

_MOST_TEXT = 20_000
_MEMORY = (kinds.TOPIC, kinds.JOURNAL, kinds.CATALOG, kinds.MEMORY_INDEX)


def bare(name: str) -> str:
    """People write more than the path: backticks, a line number, a remark."""
    path = re.split(r"`| \(| [—–-] |:\d", name.lstrip("`"))[0].strip()
    return path.replace("\\", "/").removeprefix("./").rstrip("/")


def inside(project: str, path: str) -> str:
    """The full path, or an empty string if it leads out of the project. A cloned entry may name anything."""
    if not path.isprintable() or os.path.isabs(path) or {"..", ".git"}.intersection(path.split("/")):
        return ""
    full = os.path.realpath(os.path.join(project, path))
    return full if full.startswith(project + os.sep) else ""


def listed(project: str, entry: Entry) -> list[str]:
    anchored = held(entry)

    def is_exact(name: str) -> bool:
        return name in anchored or os.path.exists(inside(project, name))

    return [name.rstrip("/") if is_exact(name) else bare(name) for name in entry.files]


def in_text(project: str, entry: Entry) -> list[str]:
    """The words that may be paths. Memory's own files change all the time, so they do not count."""
    text = f"{entry.title}\n{entry.summary}\n{entry.text[:_MOST_TEXT]}".replace(project + os.sep, "")
    words = (word.rstrip("./").removeprefix("./") for word in re.split(r"[\s`'\"*()\[\]<>,;:!?#=|，。、（）]+", text))
    found = (word for word in words if ("/" in word or "." in word) and len(word) < 200 and word[0] not in "/~$")
    return [
        path
        for path in dict.fromkeys(found)
        if kinds.kind_of(path) not in _MEMORY and path != "log.md" and not path.startswith(f"{places.SHARED}/")
    ]


def held(entry: Entry) -> dict[str, str]:
    """What each anchored file held, by its path."""
    return {path: blob for path, _, blob in (anchor.rpartition("@") for anchor in entry.anchors) if path}
