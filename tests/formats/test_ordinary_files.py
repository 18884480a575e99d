"""The example vault, as other editors and habits would have written it, reads as the clean one does."""

import re

import pytest
from support import ROOT, read, run, write

from memskill.formats.memory_file import MemoryFile
from memskill.text import dates

FILES = ("knowledge-base/workflow.md", "experience/skill-pdf.md", "JOURNAL.md", "memory/package-manager.md")
MONTHS = ["January", "February", "March", "April", "May", "June", "July"]


def respelled(spell):
    return lambda text: re.sub(r"(\d{4})-(\d\d)-(\d\d)", lambda m: spell(*map(int, m.groups())), text).encode()


VARIANTS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252", "ignore"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "star bullets": lambda text: re.sub(r"(?m)^- ", "* ", text).encode(),
    "upper-case labels": lambda text: re.sub(
        r"(?m)\*\*[\w /]+:\*\*|^(?:title|description|created|name):", lambda m: m[0].upper(), text
    ).encode(),
    "a title on top": lambda text: (
        text if text.startswith("---") else f"# My notes\n\nKept by hand.\n\n{text}"
    ).encode(),
    "slashes": respelled(lambda year, month, day: f"{year}/{month}/{day}"),
    "dots": respelled(lambda year, month, day: f"{day:02}.{month:02}.{year}"),
    "month first": respelled(lambda year, month, day: f"{MONTHS[month - 1]} {day}, {year}"),
    "day first": respelled(lambda year, month, day: f"{day} {MONTHS[month - 1][:3]} {year}"),
    "chinese": respelled(lambda year, month, day: f"{year}年{month}月{day}日"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_it_reads_the_same_and_an_edit_keeps_its_other_lines(variant):
    for path in FILES:
        clean = read(ROOT / "examples/vault" / path)
        data = VARIANTS[variant](clean)
        file = MemoryFile(path, data)
        assert (file.entries, file.problems) == (MemoryFile(path, clean.encode()).entries, []), path
        assert file.encode() == data
        lines, first = set(file.document.text.splitlines()), file.entries[0]
        file.revise(first._replace(text=f"{first.text}\n- One more"))
        edited = MemoryFile(path, file.encode())
        assert edited.entries[0].text == f"{first.text}\n- One more", path
        assert len(lines - set(edited.document.text.splitlines())) <= 1, path


@pytest.mark.parametrize(
    ("written", "day"),
    [
        ("13/02/2026", "2026-02-13"),
        ("2/13/2026", "2026-02-13"),
        ("3/3/2026", "2026-03-03"),
        ("31.02.2026", "31.02.2026"),
        ("soon", "soon"),
    ],
)
def test_a_day_that_can_be_only_one_is_read(written, day):
    assert (dates.read_day(written), dates.doubt(written)) == (day, "")


def test_a_day_that_could_be_either_of_two_is_named_and_its_entry_is_found(vault):
    write(vault.path / "JOURNAL.md", "# Journal\n\n## 01/02/2026 — Tulips\n\nCold.\n")
    write(vault.path / "knowledge-base/a.md", "## Tulips\n**Date:** 01/02/2026\n")
    write(vault.path / "memory/a.md", "---\ntitle: Tulips\ndate: 01/02/2026\n---\nCold.\n")
    said = run("status").stdout
    for place in ("JOURNAL.md:3", "a.md:2", "memory/a.md:3"):
        assert f"{place}: 01/02/2026 may be 2026-01-02 or 2026-02-01" in said
    assert len(vault.recall("tulips").hits) >= 1
    assert len(vault.entries()) == 3
