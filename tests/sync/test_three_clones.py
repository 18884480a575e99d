"""Three clones write, edit, move, forget and sync in a seeded random order. SYNC_SEEDS=N runs N seeds."""

import json
import os
import random

import pytest
from machines import settle
from support import read

from memskill.formats import journal as current_state
from memskill.formats.memory_file import MemoryFile

KINDS = [{"category": "workflow"}, {"category": "pets"}, {"type": "decision"}, {"type": "fact"}, {"skill": "pdf"}]
STEPS = 60


@pytest.mark.parametrize("seed", range(int(os.environ.get("SYNC_SEEDS", "1"))))
def test_they_end_with_the_same_files_and_lose_no_entry(machine, seed):
    chance = random.Random(seed)
    clones = [machine(name) for name in ("one", "two", "three")]
    # Every text is written once. It must be there in the end, unless a clone that had it edited or forgot it.
    written, replaced = {}, set()
    for step in range(STEPS):
        clone = chance.choice(clones)
        entries = sorted(clone.entries(), key=lambda entry: entry.text)
        action = chance.choices(["write", "edit", "forget", "move", "sync"], [3, 4, 1, 1, 4])[0]
        text = f"k{step:02} w{chance.getrandbits(40):x}"
        entry = entries and chance.choice(entries[:4])
        if action == "sync":
            clone.sync()
        elif action == "write" or not entry:
            written[text] = clone.remember(text, title=f"Title {chance.randrange(6)}", **chance.choice(KINDS)).entry.id
        elif action == "edit":
            written[text] = clone.edit(entry.id, text=text).entry.id
            replaced.add(entry.text)
        elif action == "forget":
            clone.forget(entry.id)
            replaced.add(entry.text)
        elif not entry.conflict_with:
            clone.move(entry.id, **chance.choice(KINDS))
    settle(*clones)

    clone = clones[0]
    found = clone.entries()
    assert written.keys() - replaced <= {entry.text for entry in found} <= written.keys()
    assert len({entry.id for entry in found}) == len(found)
    assert {each.id for each in clone.inbox() if each.op == "conflict"} == {e.id for e in found if e.conflict_with}
    assert not any(b"<<<<<<<" in data for data in clone.files().values())
    for listing, rows in (("knowledge-base", "categories"), ("experience", "skills")):
        counts = {row["file"]: row["count"] for row in json.loads(read(clone.root / listing / "_index.json"))[rows]}
        held = [entry.path.partition("/")[2] for entry in found if entry.path.startswith(listing)]
        assert {file: count for file, count in counts.items() if count} == {file: held.count(file) for file in held}
    notes = sorted(e.path for e in found if e.path.startswith("memory/") and e.status == "active")
    rows = clone.files().get("memory/MEMORY.md", b"").decode().splitlines()
    assert sorted(f"memory/{row.partition('](')[2].partition(')')[0]}" for row in rows) == notes
    journal = MemoryFile("JOURNAL.md", clone.files().get("JOURNAL.md"))
    if journal.exists:
        assert current_state.drift(journal.document, journal.entries).status == "OK"
        assert {line[2:9] for line in journal.document.lines if " → " in line} == {
            entry.title for entry in journal.entries if entry.status == "active"
        }
    assert [(done.pulled, done.pushed, done.change) for done in (each.sync() for each in clones)] == [(0, 0, None)] * 3
