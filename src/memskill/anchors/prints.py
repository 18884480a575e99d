"""Prints: checksums of a file's wording. They tell how much of it is left later, and hold none of its text."""

from __future__ import annotations

import os
import re
import zlib
from array import array

from memskill.entry import Value
from memskill.storage import files
from memskill.text import prose

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from memskill.entry import Entry

# A file is much changed when more than this share of its wording is gone.
_MUCH = 0.5
_SAMPLE = 512
_MOST_BYTES = 1_000_000
_WORD = re.compile(r"\w+")
# A name that is given a number, as in `TIMEOUT = 30`, `"port": 8080` or `limit: int = 5`.
_SETTING = re.compile(r"""\b([A-Za-z_]\w*)["']?(?:: \w+)? ?[:=] ?["']?(\d[\d_]*(?:\.\d+)*)""")


class Print(Value):
    runs: frozenset[int]  # of three words, so that layout, quotes and line ends do not count
    marks: frozenset[int]  # its words, and its names with their numbers


def _sum(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "replace"))


def _sums(texts: Iterable[str]) -> frozenset[int]:
    return frozenset(map(_sum, set(texts)))


def of(data: bytes) -> Print | None:
    """None for what is not text, or is too large to have been written by hand."""
    if len(data) > _MOST_BYTES or b"\0" in data[:8000]:
        return None
    text = data.decode(errors="replace")
    words = _WORD.findall(text)
    runs = map(" ".join, zip(words, words[1:], words[2:], strict=False)) if len(words) > 2 else words
    settings = (f"{name} = {number.replace('_', '')}" for name, number in _SETTING.findall(text))
    return Print(runs=_sums(runs), marks=_sums([*words, *settings]))


def _path(blob: str) -> str:
    return os.path.join(files.data_folder(), "prints", blob)


def keep(blob: str, made: Print) -> None:
    """Git never sees what a file held between two commits, so its print is kept. It can be done without."""
    sample = sorted(made.runs)[:_SAMPLE]
    try:
        files.private_folder(os.path.dirname(_path(blob)))
        files.write(_path(blob), array("I", [len(sample), *sample, *made.marks]).tobytes(), sync=False)
    except OSError:
        return


def kept(blob: str) -> Print | None:
    try:
        count, *sums = array("I", files.read(_path(blob)) or b"")
    except (OSError, ValueError):
        return None
    return Print(runs=frozenset(sums[:count]), marks=frozenset(sums[count:]))


def cited(entry: Entry) -> list[str]:
    """What an entry may be quoting from a file: names that look like code, and each with the numbers near it."""
    found: list[str] = []
    for sentence in prose.sentences(f"{entry.title}\n{entry.summary}\n{entry.text[:4000]}", prose.PERIOD):
        plain = re.sub(r"\S*/\S*|\b[\w-]+\.(?:py|[jt]sx?|go|rs|rb|md|json|ya?ml|toml)\b", " ", sentence)
        quoted = set(re.findall(r"`(\w{3,})(?:\(\))?`", plain))
        names = [
            word
            for word in re.findall(r"\b[A-Za-z_]\w{2,}", plain)
            if word in quoted or "_" in word or f"{word}(" in plain or re.search("[a-z][A-Z]|^[A-Z]{5}", word)
        ]
        numbers = [re.sub("[,_]", "", number) for number in re.findall(r"\b\d+(?:[,_]\d{3})*(?:\.\d+)*", plain)]
        found += [*names, *(f"{name} = {number}" for name in names[:8] for number in numbers[:4])]
    return list(dict.fromkeys(found))


def difference(old: Print, new: Print, quotes: Iterable[str]) -> str:
    """How a file no longer bears an entry out, in words; or an empty string."""
    sample = sorted(old.runs)[:_SAMPLE]
    if sum(run not in new.runs for run in sample) > _MUCH * len(sample):
        return "has changed much"
    for quote in quotes:
        if _sum(quote) in old.marks and _sum(quote) not in new.marks:
            return f"no longer has `{quote}`"
    return ""
