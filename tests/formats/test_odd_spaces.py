"""A space of another kind, or a character with no width, hides no entry and no field."""

import re

import pytest
from support import at_terminal, holding, read, write

from memskill.entry import Entry
from memskill.formats.memory_file import MemoryFile

FILES = {
    "knowledge-base/workflow.md": """# Workflow

## Frozen installs
<!-- memskill id: b1234567; confidence: confirmed; namespace: u:al -->
**Date:** 2026-04-11
**Context:** In CI
**Best Practice:**
- Run pnpm in every job
- Cache its store
**Key Files/Paths:**
- ci.yml
**Keywords:** pnpm, ci

## Cache key
**Date:** April 12, 2026
**Best Practice:**
- Key on the lockfile
""",
    "JOURNAL.md": """# Journal

## 2026-04-12 — Use pnpm
<!-- memskill id: b1234567; confidence: confirmed -->

- **type:** decision
- **status:** active
- **tags:** pnpm, ci

It is quicker.

## April 11, 2026 — Try pnpm

- **type:** plan

On one branch.
""",
    "memory/pnpm.md": """---
name: pnpm
description: When installing
created: 2026-04-11
tags:
  - pnpm
  - ci
metadata:
  type: feedback
memskill:
  id: b1234567
  confidence: confirmed
---

# Use pnpm

It is quicker.

## Connections

- [[ci]] — runs it
""",
}
SPACES = ["\xa0", "\t", "\u2003", "\u2009", "\u202f", "\u3000"]
UNSEEN = ["\u200b", "\u200e", "\u2060", "\ufeff"]
_MARK = r"(?m)^(#+| *-|<!--|\*\*[\w /]+:\*\*| *\w+:) "
PLACES = {
    "instead of the space": lambda text, odd: re.sub(_MARK, rf"\1{odd}", text),
    "before the space": lambda text, odd: re.sub(_MARK, rf"\1{odd} ", text),
    "after a heading's or a key's space": lambda text, odd: re.sub(r"(?m)^(#+|\S+:\**) ", rf"\1 {odd}", text),
    "before headings": lambda text, odd: re.sub(r"(?m)(?<=\n)(?=#)", odd, text),
    "before labels and keys": lambda text, odd: re.sub(r"(?m)^(?=\*\*|- \*\*|name|description|created|<)", odd, text),
    "before the colon": lambda text, odd: re.sub(r"(?m)^((?:- )?\*\*[\w /]+| *\w+):", rf"\1{odd}:", text),
    "in labels and days": lambda text, odd: re.sub(
        r"(?:(?<=Best)|(?<=April)|(?<=\d,)|(?<=\d —)) | (?=— [UT])", odd if odd in SPACES else f"{odd} ", text
    ),
    "after fences": lambda text, odd: text.replace("---\n", f"---{odd}\n"),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("path", FILES)
def test_it_reads_the_same_and_an_edit_keeps_the_other_bytes(path, place):
    clean = MemoryFile(path, FILES[path].encode()).entries
    for odd in (*SPACES, *UNSEEN):
        text = PLACES[place](FILES[path], odd)
        file = MemoryFile(path, text.encode())
        assert (file.entries, file.problems) == (clean, []), ascii(odd)
        wanted = clean[0]._replace(text=f"{clean[0].text}\n- One more", updated="2026-05-01")
        file.revise(wanted)
        edited = file.encode()
        assert MemoryFile(path, edited).entries == [wanted, *clean[1:]], ascii(odd)
        lost = set(text.split("\n")) - set(edited.decode().split("\n"))
        assert [line for line in lost if "memskill" not in line] == [], ascii(odd)


@pytest.mark.parametrize("indent", ["\xa0\xa0", "\xa0 ", "\t", "\u200b  "])
def test_frontmatter_may_be_indented_with_them(indent):
    text = FILES["memory/pnpm.md"]
    file = MemoryFile("memory/pnpm.md", text.replace("\n  ", f"\n{indent}").encode())
    assert (file.entries, file.problems) == (MemoryFile("memory/pnpm.md", text.encode()).entries, [])


def test_a_comment_in_indented_code_is_no_heading():
    text = "## Build\n- Run this:\n\n\t## all targets\n\tmake\n\xa0\xa0\xa0\xa0## again\n\tmake\n"
    assert [entry.title for entry in MemoryFile("knowledge-base/a.md", text.encode()).entries] == ["Build"]


@pytest.mark.parametrize("path", FILES)
def test_a_text_cannot_pose_as_an_entry_with_them(path):
    for odd in (*SPACES, *UNSEEN):
        lines = ["## 2026-01-01 — Second", "<!-- memskill id: b7654321 -->", "**Date:** 2020-01-01", "- **type:** plan"]
        lines += ["## Connections", "- [[other]]"]
        for posing in ([odd + line for line in lines], [line.replace(" ", odd, 1) for line in lines]):
            for text in ("\n".join(["Plain", *posing]), *(f"Plain\n{line}" for line in posing)):
                file = MemoryFile(path, None)
                file.add(Entry(id="b1234567", title="A", date="2026-05-01", text=text, path=path))
                assert [(e.id, e.text) for e in MemoryFile(path, file.encode()).entries] == [("b1234567", text)]


@pytest.mark.parametrize("heading", ["##\xa0", "\u200b## ", "##\t"])
def test_it_is_found_and_purged(vault, home, heading):
    rest = "## Cache key\n<!-- memskill id: b1234567 -->\n- Key on the lockfile\n"
    write(vault.path / "knowledge-base/workflow.md", f"{heading}Frozen installs\n- Run zanzibar in every job\n\n{rest}")
    (hit,) = vault.search("zanzibar")
    assert hit.entry.title == "Frozen installs"
    vault.remember("Something for history")
    vault.close()
    at_terminal("forget", "--purge", hit.entry.id, typed="y\n")
    assert read(vault.path / "knowledge-base/workflow.md") == rest
    assert holding(["zanzibar"], home, vault.path) == []
