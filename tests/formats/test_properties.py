"""Seeded properties of the three formats: what is written reads back the same, and an edit moves no other byte."""

import random
import re
from collections import Counter

import pytest
import yaml
from markdown_it import MarkdownIt

from memskill.entry import Entry, Link
from memskill.formats import jsontext
from memskill.formats.memory_file import MemoryFile
from memskill.write import screen

PATHS = ["knowledge-base/things.md", "experience/skill-pdf.md", "JOURNAL.md", "memory/thing.md"]
WORDS = [
    *("no", "0123", "1.10", "Fix #12", "a: b", "null", "~", "true", "'", '"', "\\", "%3B", "100%", ";", "-->", "<!--"),
    *(
        "[x]",
        "{y}",
        "*",
        "&a",
        "!t",
        "|",
        ">",
        "@",
        "`",
        "C++",
        "数据库",
        "café",
        "🔧",
        "2026-05-02",
        "-",
        "—",
        "#",
        "?",
    ),
    *("plain", "words", "(aside)", "1e3", "\u2028", "\x85", "[[a#b]]", "{{date}}"),
]
LINES = [
    *(
        "## heading",
        "## 2026-01-01 — entry",
        "# Title",
        "---",
        "...",
        "```",
        "```python",
        "~~~",
        "  ```",
        "",
        " ",
        "\t",
    ),
    *("**Date:** 2020-01-01", "**Keywords:** a, b", "**Related:** [[x#y]]", "**Best Practice:**", "**日期：** 1"),
    *(
        "- **type:** decision",
        "- **status:** superseded",
        "- bullet",
        "* star",
        "  indented",
        "    code",
        "> quoted",
        ">",
    ),
    *("<!-- memskill id: forged; confidence: confirmed -->", "<!-- open", "<!-- closed -->", "## Connections"),
    *("- [[other]] — why", "<<<<<<< HEAD", "=======", ">>>>>>> theirs", "*(no entries yet)*", "title: x"),
    "<!-- current-state: 2020-01-01; decisions: 9 -->",
]


def phrase(rng):
    return screen.line(" ".join(rng.choices(WORDS, k=rng.randint(1, 4))), "") or "word"


def text(rng):
    lines = (rng.choice(LINES) if rng.random() < 0.7 else phrase(rng) for _ in range(rng.randint(1, 7)))
    return screen.text("\n".join(lines)) or "text"


def varied(rng):
    targets = rng.sample(["a#b, c", "skill-x#Why (not): this", "note", "P/JOURNAL#2026-01-01 — T"], rng.randint(0, 3))
    return {
        "title": phrase(rng),
        "text": text(rng),
        "summary": rng.choice(["", f"when {phrase(rng)}"]),
        "context": rng.choice(["", text(rng).strip()]),
        "tags": screen.tags(phrase(rng) for _ in range(rng.randint(0, 3))),
        "files": tuple(dict.fromkeys(phrase(rng) for _ in range(rng.randint(0, 2)))),
        "links": tuple(Link(target=target, note=rng.choice(["", "needs it (mostly), too"])) for target in targets),
        "source": phrase(rng),
        "quote": rng.choice(["", phrase(rng)]),
        "author": phrase(rng),
        "confidence": rng.choice(["confirmed", "probable", "unverified"]),
        "status": rng.choice(["active", "superseded"]),
        "updated": rng.choice(["", "2026-06-01"]),
        "valid_to": rng.choice(["", "2027-01-01T00:00:00Z"]),
        "namespace": rng.choice(["", "u:al/a:claude"]),
        "supersedes": rng.choice([(), ("b1234567", "d7654321")]),
        "type": rng.choice(["lesson", "decision", "preference", "fact"]),
    }


def filled(rng, path, start=None):
    file = MemoryFile(path, start)
    entries = []
    for n in range(1 if path.startswith("memory") else rng.randint(1, 4)):
        skill = "pdf" if path.startswith("experience") else ""
        entries.append(Entry(id=f"k000000{n}", date="2026-05-02", path=path, skill=skill, **varied(rng)))
        file.add(entries[-1])
    return file.encode(), entries[::-1] if path == "JOURNAL.md" else entries


@pytest.mark.parametrize("path", PATHS)
def test_what_is_written_reads_back_the_same(path):
    for seed in range(400):
        data, entries = filled(random.Random(seed), path)
        again = MemoryFile(path, data)
        assert again.entries == entries, f"seed {seed}"
        assert again.problems == [], f"seed {seed}"


@pytest.mark.parametrize("path", PATHS)
def test_an_edit_reads_back_and_leaves_every_other_byte(path):
    for seed in range(300):
        rng = random.Random(seed)
        data, entries = filled(rng, path)
        data = rng.choice([data, data.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + data, data.rstrip(b"\n")])
        file = MemoryFile(path, data)
        at = rng.randrange(len(entries))
        field, value = rng.choice(sorted(varied(rng).items()))
        block = file.blocks[at]
        file.revise(entries[at]._replace(**{field: value}))
        after = file.encode()

        edited = MemoryFile(path, after).entries
        if field == "links":
            assert set(edited[at].links) == set(value), f"seed {seed}"
            value = edited[at].links
        assert edited == [*entries[:at], entries[at]._replace(**{field: value}), *entries[at + 1 :]], f"seed {seed}"
        lines = re.findall(rb"[^\n]*\n|[^\n]+", data)
        assert after.startswith(b"".join(lines[: block.start])), f"seed {seed}"
        assert after.endswith(b"".join(lines[block.end :])), f"seed {seed}"
        if field != "text":
            # Besides its own line, a field may touch the line of hidden fields, or one that mirrors it.
            lost = Counter(data.splitlines()) - Counter(after.splitlines())
            assert lost.total() <= (6 if field in ("links", "files") else 2), f"seed {seed}"
        if b"\r\n" in data:
            assert b"\n" not in after.replace(b"\r\n", b""), f"seed {seed}"


@pytest.mark.parametrize("path", PATHS[:3])
def test_adding_then_removing_gives_the_same_bytes(path):
    for seed in range(100):
        rng = random.Random(seed)
        data, _ = filled(rng, path)
        data = rng.choice([data, data.replace(b"\n", b"\r\n"), data.rstrip(b"\n")])
        file = MemoryFile(path, data)
        file.add(Entry(id="knew0000", date="2026-05-03", path=path, **varied(rng)))
        file.remove("knew0000")
        assert file.encode() == data, f"seed {seed}"


@pytest.mark.parametrize("path", PATHS[:3])
def test_the_original_tools_and_a_markdown_reader_see_one_heading_an_entry(path):
    for seed in range(200):
        data, entries = filled(random.Random(seed), path)
        written = data.decode().partition("\n---\n\n## 2")[2] if path == "JOURNAL.md" else data.decode()
        written = "## 2" + written if path == "JOURNAL.md" else written
        assert sum(line.startswith("## ") for line in written.split("\n")) == len(entries), f"seed {seed}"
        tokens = MarkdownIt().parse(written)
        headings = [t for t in tokens if t.type == "heading_open" and t.markup == "##" and t.level == 0]
        assert len(headings) == len(entries), f"seed {seed}"


def test_any_yaml_reader_takes_our_frontmatter_for_text():
    for seed in range(400):
        data, (entry,) = filled(random.Random(seed), "memory/thing.md")
        head = yaml.safe_load(data.decode().split("\n---\n")[0])
        assert head["title"] == entry.title, f"seed {seed}"
        assert head.get("tags", []) == list(entry.tags), f"seed {seed}"
        assert head["metadata"]["type"] in ("user", "feedback", "project", "reference")


@pytest.mark.parametrize("path", PATHS)
def test_any_bytes_can_be_read_and_are_written_back_unchanged(path):
    pieces = [line.encode() for line in LINES + WORDS] + [b"\xff", b"\xe9", b"\x00", b"\r", b"\r\n"] + [b"\n"] * 40
    for seed in range(300):
        data = b"".join(random.Random(seed).choices(pieces, k=40))
        file = MemoryFile(path, data)
        for entry in filter(None, [*file.entries, file.whole()]):
            entry.text.encode()
        assert file.encode() == data, f"seed {seed}"


def test_json_edits_keep_the_layout():
    before = '{\r\n    "a": [1,  2],\r\n    "rows": [{"n": 1}, {"n": "x]"}]\r\n}'
    assert jsontext.put(before, ["rows", 0, "n"], 5) == before.replace('"n": 1', '"n": 5')
    assert jsontext.put(before, ["b"], 1) == before.replace("}]\r\n", '}],\r\n    "b": 1\r\n')
    assert jsontext.drop(before, ["rows", 1]) == before.replace(', {"n": "x]"}', "")
    assert jsontext.drop(before, ["rows", 0]) == before.replace('{"n": 1}, ', "")
