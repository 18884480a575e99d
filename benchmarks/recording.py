"""What the screening for secrets finds in real notes."""

from pathlib import Path

from benchmarks import data
from memskill.text import orders, secrets


def _fields(entry: dict[str, object]) -> str:
    return "\n".join(str(each) for value in entry.values() for each in (value if isinstance(value, list) else [value]))


def screening(scratch: Path, _: bool) -> None:
    root = data.unpack_til(scratch)
    texts = {path.relative_to(root).as_posix(): path.read_text(encoding="utf-8") for path in sorted(root.rglob("*.md"))}
    alarms = [(name, found[0].kind) for name, text in texts.items() if (found := secrets.find(text))]
    alarms += [(name, what) for name, text in texts.items() if (what := orders.find(text))]
    share = 100 * len(dict(alarms)) / len(texts)
    data.table(f"Screening: alarms on {share:.2f}% of {len(texts):,} TIL notes", ("Note", "Found"), alarms)
    files = sorted(data.path("conversations").glob("*/entries.jsonl"))
    entries = [entry for path in files for entry in data.load(f"conversations/{path.parent.name}/{path.name}")]
    refused = [(entry["id"], found[0].kind) for entry in entries if (found := secrets.find(_fields(entry)))]
    data.table(f"Screening: alarms on {len(refused)} of {len(entries)} entries", ("Entry", "Found"), refused)
