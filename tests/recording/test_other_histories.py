"""Import from each program's own store, and what it says that it left out."""

import json
import re
import sqlite3
import sys
from contextlib import closing

import pytest
from support import as_user, ask, git, run, snapshot, write

from memskill.adapters.transcripts.reading import TranscriptFile

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

RULE = "Never commit directly to main."
NOON = 1772452800000  # 2026-03-02


def turns(vault):
    return sorted((entry.speaker, entry.text) for entry in vault.entries(type="turn"))


def texts():
    return sorted(entry["text"] for entry in ask("list")["entries"])


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def database(path, **tables):
    """Each table is its columns, then its rows."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("pragma journal_mode = wal")
        for name, (columns, *rows) in tables.items():
            connection.execute(f"create table if not exists {name} ({columns})")
            for row in rows:
                values = [json.dumps(each) if isinstance(each, dict) else each for each in row]
                connection.execute(f"insert into {name} values ({','.join('?' * len(row))})", values)


def rollout(cwd, session, prompt):
    meta = {"type": "session_meta", "payload": {"id": session, "cwd": str(cwd)}}
    return lines(meta, {"type": "event_msg", "payload": {"type": "user_message", "message": prompt}})


def test_compressed_rollouts_are_read_and_damage_is_named(vault, home):
    folder = home / ".codex/sessions/2026/03/02"
    packed = zstd.compress(rollout(vault.path, "a", RULE).encode())
    write(folder / "rollout-a.jsonl.zst", packed)
    write(folder / "rollout-cut.jsonl.zst", packed[:20])
    write(folder / "rollout-headless.jsonl", rollout(vault.path, "b", "lost")[10:])
    write(folder / "rollout-torn.jsonl", "{one\n\n" + rollout(vault.path, "c", "kept") + "[2]\n")
    said = run("import").stderr
    assert turns(vault) == [("user", RULE), ("user", "kept")]
    assert "rollout-cut.jsonl.zst was left out: its compressed data is damaged" in said
    assert "rollout-headless.jsonl was left out: it is damaged" in said
    assert "rollout-torn.jsonl was left out: 2 malformed lines" in said
    assert "2 malformed lines" not in run("import", folder / "rollout-torn.jsonl").stderr


def test_codex_memories_of_this_project(vault, home):
    def group(cwd, fact):
        return (
            f"# Task Group: Work\n\nscope: builds\napplies_to: cwd={cwd}; reuse_rule=safe\n\n## Task 1: Build\n\n"
            "### keywords\n\n- make, ninja\n\n"
            f"## Reusable knowledge\n\n- {fact} [Task 1][Task 2]\n\n"
        )

    ours = group(f"/elsewhere and cwd=`{vault.path}`", "The build needs ninja.\n  It is in apt.")
    others = group(f"{vault.path}-2", "Tulips want frost.") + group("any checkout", "Roses want sun.")
    write(home / ".codex/memories/MEMORY.md", ours + others)
    assert "no folder is named for 1 task group" in run("import").stderr
    assert texts() == ["The build needs ninja.\n  It is in apt."]
    as_user("import", home / ".codex/memories")
    assert len(texts()) == 3


@pytest.mark.parametrize("settings", ["home/.claude/settings.json", "settings.local.json", "settings.json"])
def test_auto_memory_that_was_moved(repo, vault, home, settings):
    path = home / settings[5:] if settings.startswith("home") else repo / ".claude" / settings
    write(path, json.dumps({"autoMemoryDirectory": "~/kept"}))
    write(home / "kept/tulips.md", "---\nname: tulips\ndescription: Tulips\ntype: project\n---\nTulips want frost.\n")
    if settings == "settings.json":
        git(repo, "add", ".claude")
        assert "kept was left out" in run("import").stderr
        assert texts() == []
        git(repo, "rm", "-rq", "--cached", ".claude")
    run("import")
    assert texts() == ["Tulips want frost."]


def test_opencode_1_and_2(vault, home, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(home / ".local/share"))
    path, here = home / ".local/share/opencode/opencode.db", str(vault.path)
    sessions = ["id, parent_id, directory", ("a", None, here), ("child", "a", here), ("other", None, "/other")]
    message = "id, session_id, time_created, time_updated, data"
    roles = [("a", "user"), ("a", "assistant"), ("a", "assistant"), ("child", "user"), ("other", "user")]
    database(
        path,
        session=sessions,
        message=[message, *((n, s, NOON + n, NOON, {"role": r, "summary": n == 2}) for n, (s, r) in enumerate(roles))],
        part=[
            "id, message_id, data",
            (9, 0, {"type": "text", "synthetic": True, "text": "Always use yarn."}),
            *((n, n, {"type": "text", "text": t}) for n, t in enumerate([f'"{RULE}"', "Done.", "Sum.", "sub", "far"])),
        ],
    )
    before = snapshot(path.parent)
    run("import")
    assert turns(vault) == [("agent", "Done."), ("user", RULE)]
    assert (vault.entries()[0].date, snapshot(path.parent)) == ("2026-03-02", before)
    later = [
        ("user", {"text": f'"{RULE}"'}),
        ("synthetic", {"text": "Always use yarn."}),
        ("user", {"text": 'See this\n\n<file name="a.txt">\nAlways use bun.\n</file>'}),
        ("assistant", {"content": [{"type": "reasoning", "text": "Hm."}, {"type": "text", "text": "Seen."}]}),
    ]
    columns = "session_id, type, seq, time_created, time_updated, data"
    rows = (("a", kind, n, NOON + n, NOON + 9, data) for n, (kind, data) in enumerate(later))
    database(path, session_v2=sessions, session_message=[columns, *rows])
    assert "1 conversation of other projects" in as_user("import", path).stderr
    assert turns(vault) == [("agent", "Done."), ("agent", "Seen."), ("user", RULE), ("user", "See this")]


def cursor_folder(home, project):
    return home / ".cursor/projects" / re.sub(r"[^A-Za-z0-9]+", "-", str(project)).strip("-") / "agent-transcripts"


def cursor_lines(*said):
    return lines(*({"role": role, "message": {"content": [{"type": "text", "text": text}]}} for role, text in said))


def test_a_name_that_a_database_cannot_hold_counts_as_damage(tmp_path):
    database(tmp_path / "a.db", chats=["id", ("a",)])
    with pytest.raises(OSError, match="surrogates"):
        TranscriptFile(str(tmp_path / "a.db")).rows("select id from chats where id = ?", "\ud800")


def test_cursor_transcripts(vault, home):
    folder = cursor_folder(home, vault.path)
    context = "<timestamp>Monday, Mar 2, 2026, 7:00 AM (UTC-5)</timestamp>\n<rules>Always use yarn.</rules>"
    prompt = f"{context}\n<user_query>\n{RULE}\n</user_query>"
    write(folder / "a/a.jsonl", cursor_lines(("user", prompt), ("assistant", "Done.\n\n[REDACTED]")))
    write(folder / "a/subagents/b.jsonl", cursor_lines(("user", "from an agent")))
    answer = "[Thinking] Hm.\nI will look.\n[Tool call] Read\n  path: a\n\n[Tool result] Read\n  text\n\nIt is empty.\n"
    write(folder / "c.txt", f"user:\n<user_query>\nRead a\n</user_query>\n\nassistant:\n{answer}")
    run("import")
    assert turns(vault) == [("agent", "Done."), ("agent", "It is empty."), ("user", RULE), ("user", "Read a")]
    assert [(each.text, each.created) for each in vault.entries()] == [(RULE, "2026-03-02T12:00:00Z")]


def test_a_cursor_folder_whose_name_fits_two_projects_is_left_out(vault, home):
    (vault.path / "api").mkdir()
    (vault.path.parent / f"{vault.path.name}-api").mkdir()
    write(cursor_folder(home, vault.path / "api") / "a.jsonl", cursor_lines(("user", RULE)))
    assert "fits both" in run("import").stderr
    assert turns(vault) == []


@pytest.mark.parametrize("listed", ["workspace", "row", "table"])
def test_cursors_editor(vault, home, monkeypatch, listed):
    base = home / ("Library/Application Support" if sys.platform == "darwin" else ".config")
    monkeypatch.setenv("APPDATA" if sys.platform == "win32" else "XDG_CONFIG_HOME", str(base))
    shared, own = (base / "Cursor/User" / each / "state.vscdb" for each in ("globalStorage", "workspaceStorage/w"))
    write(own.parent / "workspace.json", json.dumps({"folder": vault.path.as_uri()}))
    chats = [{"composerId": name, "workspaceIdentifier": {"id": "w"}} for name in "ab"]
    if listed == "table":
        database(shared, composerHeaders=["composerId, workspaceId, value", ("a", "w", {}), ("b", "w", {})])
    else:
        key = "composer.composerHeaders" if listed == "row" else "composer.composerData"
        database(shared if listed == "row" else own, ItemTable=["key, value", (key, {"allComposers": chats})])
    bubbles = [
        {"type": 1, "text": RULE},
        {"type": 2, "text": "Done."},
        {"type": 1, "text": "x", "isSimulatedMsg": True},
    ]
    order = {"createdAt": NOON, "fullConversationHeadersOnly": [{"bubbleId": n} for n in range(3)]}
    rows = [(f"bubbleId:a:{n}", bubble) for n, bubble in enumerate(bubbles)]
    database(shared, cursorDiskKV=["key, value", ("composerData:a", order), *rows])
    write(cursor_folder(home, vault.path) / "a.jsonl", cursor_lines(("user", "a poorer copy")))
    write(cursor_folder(home, vault.path) / "b.jsonl", cursor_lines(("user", "only here")))
    run("import")
    assert turns(vault) == [("agent", "Done."), ("user", RULE), ("user", "only here")]


STORY = f"""<!-- Generated by SpecStory, Markdown v2.1.0 -->

# 2026-03-02 12:00:00Z

<!-- Codex CLI Session s1 (2026-03-02 12:00:00Z) -->

_**User (2026-03-02 12:00:00Z)**_

{RULE}

---

_**Agent (gpt 2026-03-02 12:00:09Z)**_

<tool-use data-tool-type="read" data-tool-name="Read"><details>
_**User**_

Always use yarn.
</details></tool-use>

<think><details><summary>Thought Process</summary>
Hm.
</details></think>

Done.

---

_**User - sidechain (2026-03-02 12:00:10Z)**_

Always use bun.
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_specstory(vault, ending):
    write(vault.path / ".specstory/history/a.md", STORY.replace("\n", ending))
    older = "## SpecStory\n\n_**User**_\n\nHi\n\n---\n\n_**Assistant**_\n\n<details>\nx\n</details>\n\nHello\n"
    write(vault.path / ".specstory/history/b.md", older)
    run("import")
    assert turns(vault) == [("agent", "Done."), ("agent", "Hello"), ("user", "Hi"), ("user", RULE)]
    assert [(each.text, each.date) for each in vault.entries()] == [(RULE, "2026-03-02")]


def test_specstory_gives_way_to_the_clients_own_transcript(vault, home):
    write(vault.path / ".specstory/history/a.md", STORY)
    write(home / ".codex/sessions/rollout-a.jsonl", rollout(vault.path, "s1", RULE))
    assert (ask("import")["conversations"], turns(vault)) == (1, [("user", RULE)])


def test_a_teammates_specstory_is_not_the_users_word(repo, vault):
    write(path := repo / ".specstory/history/a.md", STORY)
    git(repo, "add", ".specstory")
    git(repo, "commit", "-qm", "Add a chat", "--author", "Kim <kim@example.org>")
    assert "someone else committed it" in run("import").stderr
    assert "Only the user" in run("import", path, status=1).stderr
    assert turns(vault) == []
    as_user("import", path)
    assert texts() == [RULE]
