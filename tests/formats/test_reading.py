"""Files as other tools and people write them."""

import pytest

from memskill.errors import FormatError
from memskill.formats.memory_file import MemoryFile

TOPIC = "knowledge-base/things.md"
OLD_STYLE = """\
# Things

Prose above the entries.

---

<!-- A template:
## Not an entry
-->

## Retry uploads (S3): backoff, jitter
**Date:** 2026/02/19
**Related:** [[things#One, with a comma]], [[skill-aws#Keys]]
**Context:** Uploads failed under load
**Best Practice:**
- Mention **Source:** mid-line
  - nested
<!-- keep me -->
**Reviewer:** ops
```md
## inside a fence
```
**Keywords:** s3, retry logic

<!-- a closing remark -->

## 🔧 連線修復
**日期：** 2026-02-20
**情境：** 部署後連不上
**最佳實踐：**
- 先看日誌
**keywords：** docker、日誌
"""


def parsed(path, text):
    return MemoryFile(path, text if isinstance(text, bytes) else text.encode())


def note(text):
    return parsed("memory/a.md", text).entries[0]


def test_a_topic_file_with_old_odd_and_chinese_entries():
    first, second = parsed(TOPIC, OLD_STYLE).entries
    assert (first.title, first.date) == ("Retry uploads (S3): backoff, jitter", "2026-02-19")
    assert (first.summary, first.text) == ("Uploads failed under load", "Mention **Source:** mid-line\n- nested")
    assert (first.source, first.confidence, first.tags) == ("conversation", "unverified", ("s3", "retry logic"))
    assert [link.target for link in first.links] == ["things#One, with a comma", "skill-aws#Keys"]
    assert "**Reviewer:** ops" in first.details
    assert (second.date, second.summary, second.text) == ("2026-02-20", "部署後連不上", "先看日誌")
    assert second.tags == ("docker", "日誌")


def test_an_edit_keeps_comments_unknown_fields_and_the_labels_language():
    file = parsed(TOPIC, OLD_STYLE)
    first, second = file.entries
    file.revise(first._replace(text="Back off", updated="2026-03-01"))
    file.revise(second._replace(summary="新的"))
    comment = "<!-- memskill id: {}; confidence: unverified -->\n"
    assert file.encode().decode() == (
        OLD_STYLE.replace("- Mention **Source:** mid-line\n  - nested\n", "- Back off\n")
        .replace("**Date:** 2026/02/19\n", comment.format(first.id) + "**Date:** 2026/02/19\n**Updated:** 2026-03-01\n")
        .replace("**日期：**", comment.format(second.id) + "**日期：**")
        .replace("部署後連不上", "新的")
    )


def test_a_fence_left_open_is_reported_and_swallows_no_later_entry():
    file = parsed(TOPIC, "## A\n**Best Practice:**\n```\nopen\n\n## B\ntext\n\n## C\n```sh\nls\n```\n")
    assert [entry.title for entry in file.entries] == ["A", "B", "C"]
    assert [(problem.path, problem.line) for problem in file.problems] == [(TOPIC, 3)]


def test_namesakes_keep_their_ids_when_one_goes():
    file = parsed(TOPIC, "## Same\none\n\n## Same\ntwo\n")
    first, second = file.entries
    assert first.id != second.id
    file.remove(first.id)
    assert [(entry.id, entry.text) for entry in parsed(TOPIC, file.encode()).entries] == [(second.id, "two")]


def test_a_derived_id_is_part_of_the_format():
    assert parsed(TOPIC, "## Same\none\n").entries[0].id == "ncgz73gq"


def test_a_visible_field_wins_over_the_comment():
    journal = "## 2026-05-02 — T\n<!-- memskill id: k1; confidence: probable -->\n\n- **confidence:** confirmed\n\nx\n"
    assert parsed("JOURNAL.md", journal).entries[0].confidence == "confirmed"
    assert note("---\nconfidence: confirmed\nmemskill:\n  confidence: probable\n---\nx").confidence == "confirmed"


def test_only_dated_headings_split_a_journal():
    text = "## Current state\n\n---\n\n## 2026-05-02 - New\n- **type:** plan\n\nA\n\n"
    text += "## Steps\n\n```\n## 2026-01-01 — x\n```\n"
    new, old = parsed("P/JOURNAL.md", text + "\n## 2026-04-01 — Old\nNo fields.\n").entries
    assert (new.title, new.type, "## Steps" in new.text) == ("New", "plan", True)
    assert (old.date, old.text, old.confidence) == ("2026-04-01", "No fields.", "unverified")


@pytest.mark.parametrize("value", ["no", "0123", "1.10", "Fix #12", "Fix #12 now", "[[Foo]]", "{{title}}", "1e3"])
def test_frontmatter_values_stay_text(value):
    file = parsed("memory/a.md", f"---\ntitle: {value}\n---\nBody\n")
    assert (file.entries[0].title, file.problems) == (value, [])


@pytest.mark.parametrize(
    "written", ['["a b", "no"]', "[a b, no]", "a b, no", "\n  - a b\n  - no", "\n- a b\n- 'no'", '\'["a b", "no"]\'']
)
def test_tags_in_each_spelling(written):
    assert note(f"---\ntags: {written}\n---\nBody\n").tags == ("a b", "no")


def test_flat_nested_and_missing_frontmatter():
    flat = note("---\nname: Use msw\ndescription: For HTTP, see #44\ntype: feedback # why\n---\n\nBody\n")
    assert (flat.title, flat.summary, flat.type, flat.text) == ("Use msw", "For HTTP, see #44", "feedback", "Body")
    nested = note("---\nname: n\nmetadata: \n  \n  type: project\n  modified: 2026-05-02T10:00:00Z\n---\nBody")
    assert (nested.type, nested.updated) == ("project", "2026-05-02")
    bare = note("# Heading\n\nOne\n\n---\n\nTwo\n")
    assert (bare.title, bare.text) == ("Heading", "One\n\n---\n\nTwo")
    assert note("---\n\nStarts with a rule\n").title == "a"


def test_a_broken_key_is_reported_by_line_and_spoils_no_other():
    file = parsed("memory/a.md", '---\ndescription: Fix: use pnpm\ntags: [a, "b\ntype: user\n---\nBody\n')
    assert [problem.line for problem in file.problems] == [2, 3]
    assert (file.entries[0].summary, file.entries[0].type) == ("Fix: use pnpm", "user")


def test_unclosed_frontmatter_never_gets_a_second_header():
    file = parsed("memory/a.md", "---\nname: a\nThe body about zebras\n")
    assert [problem.line for problem in file.problems] == [1]
    assert "zebras" in file.entries[0].text
    with pytest.raises(FormatError, match=r"memory/a\.md:1"):
        file.revise(file.entries[0]._replace(title="B"))


def test_a_note_edit_keeps_bom_crlf_comments_and_delicate_values():
    lines = ["---", "# a remark", "version: 1.10", "zip: 01234", "tags:", "  - old  # why", "---", "# T", "", "Body"]
    file = parsed("memory/a.md", ("\ufeff" + "\r\n".join(lines)).encode())
    entry = file.entries[0]
    file.revise(entry._replace(tags=("old", "no")))
    lines[6:6] = ['  - "no"', "memskill:", f"  id: {entry.id}", "  confidence: unverified"]
    assert file.encode() == ("\ufeff" + "\r\n".join(lines)).encode()


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", "utf-8-sig"])
def test_other_encodings_are_read_and_kept(encoding):
    file = parsed(TOPIC, "## Café\n**Best Practice:**\n- naïve\n".encode(encoding))
    file.revise(file.entries[0]._replace(text="déjà"))
    assert file.entries[0].title == "Café"
    assert "- déjà" in file.encode().decode(encoding)
