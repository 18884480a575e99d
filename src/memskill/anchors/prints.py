"""Prints: checksums of a file's wording. They tell how much of it is left later, and hold none of its text."""

from __future__ import annotations

import os
import re
import zlib
from array import array

from memskill.anchors import definitions
from memskill.entry import Value
from memskill.storage import files, user_folders
from memskill.text import prose

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from memskill.entry import Entry

# A file is much changed when more than this share of its wording is gone.
_MUCH = 0.5
_SAMPLE = 512
_MOST_BYTES = 1_000_000
# The words after its name by which a definition is known again in another file.
_OPENING_WORDS = 8
_WITH_DEFINITIONS = "with definitions"
_MOST_NAMES = 12
_WORD = re.compile(r"\w+")
# A name that is given a number, as in `TIMEOUT = 30`, `"port": 8080` or `limit: int = 5`.
_SETTING = re.compile(r"""\b([A-Za-z_]\w*)["']?(?:: \w+)? ?[:=] ?["']?(\d[\d_]*(?:\.\d+)*)""")


class Print(Value):
    runs: frozenset[int]  # of three words, so that layout, quotes and line ends do not count
    marks: frozenset[int]  # its words, its names with their numbers, and what it defines

    def has(self, quote: str) -> bool:
        return _sum(quote) in self.marks

    def defines(self, name: str) -> bool:
        return self.has(f"defines {name}")

    @property
    def knows_definitions(self) -> bool:
        """A print that an earlier version kept does not."""
        return self.has(_WITH_DEFINITIONS)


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
    defined = definitions.found_in(data)
    marks = [*words, *settings, *(f"defines {name}" for name in defined), _WITH_DEFINITIONS]
    return Print(runs=_sums(runs), marks=_sums([*marks, *(opening(data, *each) for each in defined.items())]))


def opening(data: bytes, name: str, at: int) -> str:
    """How a definition begins, which tells it from a namesake."""
    return " ".join([name, "begins", *_WORD.findall(data[at : at + 400].decode(errors="replace"))[:_OPENING_WORDS]])


def _path(blob: str) -> str:
    return os.path.join(user_folders.data(), "prints", blob)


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


def _sentences(entry: Entry) -> list[str]:
    """Without their paths, whose parts would pass for names."""
    sentences = prose.sentences(f"{entry.title}\n{entry.summary}\n{entry.text[:4000]}", prose.PERIOD)
    return [re.sub(r"\S*/\S*|\b[\w-]+\.(?:py|[jt]sx?|go|rs|rb|md|json|ya?ml|toml)\b", " ", each) for each in sentences]


def cited(entry: Entry) -> list[str]:
    """What an entry may be quoting from a file: names that look like code, and each with the numbers near it."""
    found: list[str] = []
    for plain in _sentences(entry):
        quoted = set(re.findall(r"`(\w{3,})(?:\(\))?`", plain))
        names = [
            word
            for word in re.findall(r"\b[A-Za-z_]\w{2,}", plain)
            if word in quoted or "_" in word or f"{word}(" in plain or re.search("[a-z][A-Z]|^[A-Z]{5}", word)
        ]
        numbers = [re.sub("[,_]", "", number) for number in re.findall(r"\b\d+(?:[,_]\d{3})*(?:\.\d+)*", plain)]
        found += [*names, *(f"{name} = {number}" for name in names[:8] for number in numbers[:4])]
    return list(dict.fromkeys(found))


def named(entry: Entry) -> list[str]:
    """What an entry may be calling a function or a class. Only a file that defines one makes it so."""
    found = [quote for quote in cited(entry) if " " not in quote]
    for plain in _sentences(entry):
        found += re.findall(r"[A-Za-z_]\w{2,}", " ".join(plain.split("`")[1::2]))
        # `policy.judge`, and a capital within a sentence.
        found += re.findall(r"(?<=\w\.)[A-Za-z_]\w{2,}|(?<=\w )[A-Z]\w{2,}", plain)
    return list(dict.fromkeys(found))[:_MOST_NAMES]


def difference(old: Print, new: Print, quotes: Iterable[str]) -> str:
    """How a file no longer bears an entry out, in words; or an empty string."""
    sample = sorted(old.runs)[:_SAMPLE]
    if sum(run not in new.runs for run in sample) > _MUCH * len(sample):
        return "has changed much"
    quote = lost(old, [new], quotes)
    return quote and f"no longer has `{quote}`"


def lost(old: Print, new: Sequence[Print], quotes: Iterable[str]) -> str:
    """The first of the quotes that a file had, and that none of these has."""
    return next((quote for quote in quotes if old.has(quote) and not any(each.has(quote) for each in new)), "")
