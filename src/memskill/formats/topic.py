"""Topic files: mem-skill's `## Title` entries with `**Label:** value` fields, newest last."""

from __future__ import annotations

import re

from memskill.entry import Entry, differences
from memskill.formats import fields, links
from memskill.kinds import EXPERIENCE
from memskill.text import dates, markup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memskill.formats.document import Document

_BLANK = f"[{markup.BLANKS}]*+"
_LABEL = re.compile(rf"(?!  ){_BLANK}\*\*([^*\n]{{1,40}}?)\s*(?:[:：]{_BLANK}\*\*|\*\*{_BLANK}[:：]){_BLANK}")
_SPACER = "<!-- -->"
_FIELD_OF = {
    label: field
    for field, labels in {
        "date": ("date", "日期"),
        "updated": ("updated",),
        "skill": ("skill", "技能"),
        "source": ("source", "來源"),
        "summary": ("context", "情境"),
        "text": ("best practice", "best practices", "solution", "最佳實踐", "最佳实践", "解法"),
        "files": ("key files/paths", "key files", "關鍵檔案/路徑", "关键文件/路径"),
        "links": ("related",),
        "tags": ("keywords", "關鍵字", "关键词"),
        "confidence": ("confidence",),
        "status": ("status",),
    }.items()
    for label in labels
}
# The fields that mem-skill shows, in its order.
_LABEL_OF = {
    "date": "Date",
    "updated": "Updated",
    "skill": "Skill",
    "source": "Source",
    "summary": "Context",
    "text": "Best Practice",
    "files": "Key Files/Paths",
    "links": "Related",
    "tags": "Keywords",
}


def spans(document: Document) -> list[tuple[int, int]]:
    lines = document.lines
    inside = markup.hidden(lines, lambda n: document.report(n, "this code fence is never closed"))
    starts = [n for n, line in enumerate(lines) if "##" in line and n not in inside and _opens_entry(lines, n)]
    for n, line in enumerate(lines):
        if (
            "**" in line
            and n not in inside
            and _is_date(line)
            and (doubt := dates.doubt(markup.plain(_split(line)[1])))
        ):
            document.report(n, doubt)
    return [(start, end) for start, end in markup.sections(lines, starts, inside) if end > start + 1]


def _opens_entry(lines: list[str], n: int) -> bool:
    """An indented heading may be a comment in code, unless what follows it is how an entry starts."""
    if markup.after("##", lines[n]) is None:
        return False
    if not markup.is_indented(lines[n]):
        return True
    following = next(filter(str.strip, lines[n + 1 : n + 3]), "")
    return markup.own_comment(following) is not None or _is_date(following)


def _is_date(line: str) -> bool:
    return markup.plain(line[:12]).lstrip().lower().startswith("**date") and not line.startswith("  ")


def _field_of(label: re.Match[str]) -> str:
    return _FIELD_OF.get(markup.plain(label[1]).strip().lower(), "details")


def _title(line: str) -> str:
    return (markup.after("##", line) or "").strip()


def _item(line: str) -> str | None:
    """A bullet under a field that is a list, however far it is from the margin."""
    return None if line.startswith("  ") else markup.bullet(line.lstrip(markup.BLANKS))


def _outline(lines: list[str]) -> dict[str, list[int]]:
    """The lines that belong to each field. `details` has unknown labels' lines, and `loose` those under no label."""
    inside = markup.hidden(lines)
    owned: dict[str, list[int]] = {}
    owner = "loose"
    for n, line in enumerate(lines[1:], 1):
        if inside.get(n) == "comment" or (line.startswith("\t") and n not in inside and markup.own_comment(line)):
            continue
        label = None if n in inside else _LABEL.match(line)
        if label and line[0] != "*" and _field_of(label) in ("details", *owned):
            label = None  # Bold words in an indented text.
        if label:
            owner = _field_of(label)
            if owner in owned or _is_foreign(owner, line[label.end() :]):
                owner = "details"
        elif owner not in ("text", "details") and not (owner in ("files", "links") and _item(line) is not None):
            owner = "loose"
        owned.setdefault(owner, []).append(n)
    for numbers in owned.values():
        while numbers and not lines[numbers[-1]].strip():
            numbers.pop()
    return owned


def _is_foreign(field: str, value: str) -> bool:
    """`**Status:** in review` is somebody's own label, not ours."""
    return field in ("confidence", "status") and not fields.entry_fields({field: value.strip()})


def _split(line: str) -> tuple[str, str]:
    label = _LABEL.match(line)
    return (line[: label.end()], line[label.end() :].strip()) if label else ("", line)


def _marked(lines: list[str], mark: str) -> list[str]:
    """With this mark on each outermost bullet, since `*`, `+` and `-` mean the same."""
    marked = [line if (item := markup.bullet(line)) is None else f"{mark} {item}" for line in lines]
    if marked == lines:
        return lines
    inside = markup.hidden(lines)
    return [line if n in inside or markup.is_rule(line) else marked[n] for n, line in enumerate(lines)]


def from_bullets(lines: list[str]) -> str:
    """The text of a body. A single bullet is only the format's wrapping."""
    lines = lines[slice(*markup.trimmed(lines, 0, len(lines)))]
    if lines and lines[0][:2] in ("- ", "* ", "+ ") and all(line.startswith("  ") or not line for line in lines[1:]):
        first = 1 if lines[0][2:] == _SPACER else 0
        lines = [line[2:] for line in lines[first:]]
    return "\n".join(lines)


def as_bullets(text: str) -> list[str]:
    """A text as bullets. Nothing of it stays in column 0, where it could end the entry or its field."""
    lines = text.split("\n")
    bullets = [line for line in lines if line and not line.startswith("  ")]
    is_list = lines[0][:2] == "- " and all(line[:2] == "- " and _opens_bullet(line[2:]) for line in bullets)
    if is_list and from_bullets(lines) == text:
        return lines
    if not _opens_bullet(lines[0]):
        lines.insert(0, _SPACER)
    return [f"- {lines[0]}", *(f"  {line}" if line else "" for line in lines[1:])]


def _opens_bullet(line: str) -> bool:
    """After `- `, dashes would make a rule and a space would move the margin. Either lets the next lines out."""
    return bool(line.strip("- \t")) and not line[0].isspace() and line != _SPACER


def identify(lines: list[str], path: str) -> tuple[str, str]:
    """The title, and the id if it is written down."""
    return _title(lines[0]), fields.written_id(lines)


def read(lines: list[str], path: str) -> Entry:
    owned = _outline(lines)
    loose = [lines[n] for n in owned.pop("loose", [])]
    details = [lines[n] for n in owned.pop("details", [])]
    value = {field: _split(lines[numbers[0]])[1] for field, numbers in owned.items()}
    under = {field: [lines[n] for n in numbers[1:]] for field, numbers in owned.items()}
    in_experience = path.startswith(EXPERIENCE + "/")
    defaults = {"type": "experience" if in_experience else "lesson", "source": "conversation"}
    if in_experience:
        defaults["skill"] = path.partition("/")[2].removesuffix(".md").removeprefix("skill-")
    visible: dict[str, Any] = dict(value)
    if "files" in owned:
        visible["files"] = [value["files"], *((_item(line) or "").strip() for line in under["files"])]
    return Entry(
        **fields.entry_fields(defaults, fields.read(lines), visible),
        title=_title(lines[0]),
        date=dates.read_day(markup.plain(value.get("date", ""))),
        text=from_bullets(_marked([value["text"], *under["text"]] if "text" in owned else loose, "-")),
        details="\n".join([*details, *(loose if "text" in owned else [])]).strip(),
        links=links.read_list(", ".join([value.get("links", ""), *under.get("links", [])])),
        tags=fields.split_tags(value.get("tags", "")),
        path=path,
    )


def render(entry: Entry) -> list[str]:
    skill = [f"**Skill:** {entry.skill}"] if entry.skill else []
    skeleton = ["## ", *skill, "**Source:** conversation", "**Context:**", "**Related:**", "**Keywords:**"]
    return revise(skeleton, read(skeleton, entry.path), entry)


def revise(block: list[str], old: Entry, new: Entry) -> list[str]:
    lines = list(block)
    changed = differences(old, new)
    if "title" in changed:
        lines[0] = f"## {new.title}"
    for field in changed:
        if field in _LABEL_OF or (field in ("confidence", "status") and field in _outline(lines)):
            _set(lines, field, new)
    fields.write(lines, fields.stored(new, changed, visible=_LABEL_OF))
    return lines


def upgraded(block: list[str], path: str) -> list[str]:
    """An entry with the two fields that mem-skill 1.2 added. A heading with none of its fields is left alone."""
    lines = list(block)
    owned = _outline(lines)
    if not owned.keys() & {"date", "summary", "text", "tags"}:
        return lines
    if "links" not in owned:
        lines.insert(owned["tags"][0] if "tags" in owned else len(lines), "**Related:**")
    if "source" not in owned:
        lines.insert(_slot(lines, _outline(lines), "source"), "**Source:** conversation")
    return lines if read(lines, path) == read(block, path) else block


def _set(lines: list[str], field: str, entry: Entry) -> None:
    owned = _outline(lines)
    numbers = owned.get(field, [])
    if numbers:
        label, value = _split(lines[numbers[0]])
    else:
        label, value = f"**{'Solution' if field == 'text' and entry.skill else _LABEL_OF[field]}:**", ""
    is_bare = bool(numbers) and not value
    under: list[str] = []
    if field == "text":
        numbers = numbers or owned.get("loose", [])
        had = [lines[n] for n in numbers]
        mark = next((line.lstrip(markup.BLANKS)[0] for line in had if markup.bullet(line) is not None), "-")
        # A bullet that still says the same keeps its own mark and spaces.
        written = dict(zip(_marked(had, mark), had, strict=True))
        value, under = "", [written.get(line, line) for line in _marked(as_bullets(entry.text), mark)]
    elif field == "files":
        value, under = "", [f"- {name}" for name in entry.files]
    elif field == "links":
        value = links.revise_list(
            ", ".join(filter(None, [value, *(_item(lines[n]) for n in numbers[1:])])), entry.links
        )
    else:
        value = ", ".join(entry.tags) if field == "tags" else getattr(entry, field)
    at = numbers[0] if numbers else _slot(lines, owned, field)
    for n in reversed(numbers):
        del lines[n]
    if value or under or field in ("summary", "links", "tags"):
        lines[at:at] = [f"{label.rstrip()} {value}".rstrip() if value or not is_bare else label, *under]


def _slot(lines: list[str], owned: dict[str, list[int]], field: str) -> int:
    """Where a field that the entry lacks goes: after the nearest one that comes before it in mem-skill's order."""
    order = list(_LABEL_OF)
    earlier = next((name for name in reversed(order[: order.index(field)]) if name in owned), None)
    if earlier:
        return owned[earlier][-1] + 1
    return 2 if fields.find(lines) == 1 else 1
