"""What a newcomer meets: help, slips, pipes, and the first answers."""

import os
import re
import shlex
import subprocess
import sys
import threading

import click
import pytest
from support import PROGRAM, as_user, ask, at_terminal, hook, hook_output, run, write

from memskill import Turn, Vault
from memskill.cli import app, common


def in_process(capsys, *words, status=0):
    assert app.run(list(words)) == status
    return "".join(capsys.readouterr())


def test_help_is_a_word_too_and_no_summary_is_cut(capsys):
    overview = in_process(capsys, "help")
    assert overview == in_process(capsys, "--help")
    assert 'memskill remember "' in overview
    everything = in_process(capsys, "help", "all")
    assert "..." not in everything.partition("\n")[2]
    assert "Vouch for an entry" in everything
    assert in_process(capsys, "help", "undo") == in_process(capsys, "undo", "--help")


def test_help_leads_with_what_matters_and_names_the_rest(capsys):
    overview = in_process(capsys)
    assert re.findall(r"(?m)^  memskill (\w+)", overview) == ["init", "remember", "recall", "inbox", "undo", "ui"]
    assert {each.name for listed in app.tasks().values() for each in listed} <= set(re.findall(r"\w+", overview))
    first, more = in_process(capsys, "help", "remember").partition("Common options:")[2].split("More options:")
    assert (len(re.findall(r"(?m)^  --", first)), "--supersedes" in first, "--namespace" in more) == (6, True, True)


def test_every_example_in_the_help_parses():
    root = click.Context(app.app)
    commands = {name: app.app.get_command(root, name) for name in app.app.list_commands(root)}
    examples = [line for each in commands.values() for line in re.findall(r"(?m)^\s*memskill (.+)", each.help)]
    assert len(examples) > 40
    for example in examples:
        name, *words = shlex.split(example.partition(" >")[0])
        parsed = commands[name].make_context(name, words, parent=root).params
        strays = [word for value in parsed.values() if isinstance(value, tuple) for word in value if word[:2] == "--"]
        assert not strays, example


def test_a_slip_is_answered_with_what_to_type(vault, capsys):
    saved = vault.remember("Tulips want cold winters")
    proposal = vault.remember("Roses want sun", propose=True).proposal
    for words, status, advice in [
        (["config", "polcy", "auto"], 2, "Did you mean policy?"),
        (["config", "sync"], 2, "Did you mean sync.remote or sync.auto?"),
        (["config", "zzz"], 2, "`memskill config` lists them"),
        (["search", "x", "--limt", "3"], 2, "Did you mean --limit?"),
        (["show", saved.change], 1, f"memskill undo {saved.change}"),
        (["show", proposal], 1, f"memskill inbox show {proposal}"),
        (["undo", saved.entry.id], 1, f"memskill undo {saved.change}"),
        (["move", saved.entry.id], 2, "--category NAME"),
        (["inbox", "approve"], 2, "--all"),
        (["rm", saved.entry.id], 2, "Did you mean `memskill forget`?"),
    ]:
        assert advice in in_process(capsys, *words, status=status)


def test_a_receipt_names_what_was_done(vault, capsys):
    entry = vault.remember("Tulips want cold winters").entry
    assert in_process(capsys, "move", entry.id, "--category", "garden").startswith("Moved ")
    redo = in_process(capsys, "undo").partition("Redo: memskill ")[2].split()
    assert "Undo: memskill undo" in in_process(capsys, *redo)
    assert vault.get(entry.id).category == "garden"


@pytest.mark.parametrize(
    "given",
    [{"type": "preference"}, {"type": "decision"}, {"skill": "pdf"}, {"type": "procedure", "category": "tools"}],
)
def test_a_successor_is_of_the_same_kind_unless_told_otherwise(vault, given):
    old = vault.remember("Install with pnpm", **given).entry
    new = vault.remember("We moved to bun", supersedes=old.id).entry
    assert (new.type, new.skill, new.category) == (old.type, old.skill, old.category)
    assert vault.remember("Any of them will do", supersedes=new.id, type="fact").entry.type == "fact"


def test_a_changed_preference_still_opens_a_conversation(vault):
    old = vault.remember("Install with pnpm", type="preference").entry
    run("remember", "Install with bun", "--supersedes", old.id)
    assert "Install with bun" in hook_output({"hook_event_name": "SessionStart"})["systemMessage"]
    run("checkpoint", "Moving off pnpm")
    resumed = run("resume").stdout
    assert "Install with bun" in resumed
    assert "query" not in resumed


def test_small_talk_does_not_bury_the_entry_that_answers(hybrid):
    answer = hybrid.remember("Verify Stripe webhooks against the raw body, before parsing JSON").entry
    said = ["Can you add a retry to the Stripe webhook?", "Added the retry.", "We use yarn.", "Understood.", "Thanks"]
    hybrid.add_turns("monday", [Turn(id=f"t{n}", speaker=("user", "agent")[n % 2], text=t) for n, t in enumerate(said)])
    hybrid.reindex()
    hits = hybrid.search("webhook")
    assert {hit.entry.text for hit in hits[:2]} == {answer.text, said[0]}
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert "And 2 turns with none of these words: add --pool event" in at_terminal("search", "webhook")


def test_a_mounts_faults_are_in_status_and_not_under_every_search(vault, tmp_path, capsys):
    write(tmp_path / "notes/bad.md", '---\ntags: [a, "b\n---\nZebras graze\n')
    as_user("mount", tmp_path / "notes")
    assert "bad.md:" not in in_process(capsys, "search", "zebras")
    assert "notes/bad.md:2" in in_process(capsys, "status")


def test_settings_line_up_and_say_which_are_yours(vault, capsys):
    lines = in_process(capsys, "config").splitlines()
    assert (
        len({re.match(r"\S+ +", line).end() for line in lines if line.startswith(("policy", "route.", "sync.a"))}) == 1
    )
    assert [line.split()[0] for line in lines if "set for this vault" in line and "author" not in line] == [
        "policy",
        "model",
    ]


def test_only_a_backlog_that_searches_will_not_soon_clear_needs_attention(hybrid, capsys):
    hybrid.remember("Tulips want cold winters")
    assert "reindex" not in in_process(capsys, "status")
    write(hybrid.path / "knowledge-base/bulbs.md", "".join(f"## Bulb {n}\nPlant it {n} cm deep\n\n" for n in range(30)))
    assert "To do it: memskill reindex" in in_process(capsys, "status")


def test_a_count_of_what_is_indexed_tells_entries_from_turns(hybrid, capsys):
    write(hybrid.path / "knowledge-base/bulbs.md", "".join(f"## Bulb {n}\nPlant it {n} cm deep\n\n" for n in range(3)))
    hybrid.add_turns("monday", [Turn(id=f"t{n}", speaker="user", text=f"Dig bed {n}") for n in range(25)])
    assert "until embedded: 3 entries, 25 conversation turns." in in_process(capsys, "status")
    assert "Indexed 3 entries, 25 conversation turns." in in_process(capsys, "reindex")


def test_the_log_says_what_was_superseded(vault, capsys):
    old = vault.remember("Install with pnpm").entry
    vault.remember("We moved to bun", supersedes=old.id)
    assert 'Superseded "Install with pnpm" with "We moved to bun"' in in_process(capsys, "log")


def test_a_person_is_told_of_long_work_and_not_of_short(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    heard, said = threading.Event(), []
    monkeypatch.setattr(common, "say", lambda message: (said.append(message), heard.set()))
    with common.Run(None, False).waiting("Short", after=600):
        pass
    with common.Run(None, False).waiting("Long", after=0):
        assert heard.wait(60)
    bar = common.Bar()
    for done, total in ((0, 50), (50, 50), (0, 2000), (1, 2000), (2000, 2000)):
        bar("Embedding", done, total)
    assert (said[0], ["Ctrl-C" in message for message in said[1:]]) == ("Long", [True])


def test_bare_init_in_the_home_folder_makes_nothing(home):
    assert "memskill init --global" in at_terminal("init", "--no-model", status=2)
    assert not (home / "log.md").exists()


def test_init_says_the_rest_once(repo, home):
    (home / ".claude").mkdir()
    first = at_terminal("init", "--no-model", typed="\n\n\n")
    assert first.count("?") == 3
    assert re.search(r"Next:\n  In Claude Code, trust", first)
    again = at_terminal("init", "--no-model")
    assert "Already wired" in again
    assert "trust the folder" not in again
    assert "capture" not in again


def test_recordnow_says_what_a_pick_replaces_and_what_becomes_of_the_rest(project):
    old = Vault.init(project, model=False).remember("Install with pnpm", type="preference").entry
    hook("No, we use yarn here, not pnpm.")
    hook_output({"hook_event_name": "Stop", "last_assistant_message": "Understood."})
    said = at_terminal("recordnow", typed="9\nnone\n")
    assert said.count("Save which?") == 2
    assert f"in place of {old.id}" in said
    assert "What you do not pick is rejected" in said


@pytest.mark.parametrize(
    ("words", "status"), [(["list"], 0), (["--help"], 0), (["list", "--json"], 0), (["lint"], 1), (["show", "x"], 1)]
)
def test_a_reader_that_has_gone_changes_no_exit_code(vault, words, status):
    vault.remember("Tulips")
    write(vault.path / "memory/bad.md", "<<<<<<< ours\nA\n=======\nB\n>>>>>>> theirs\n")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PROGRAM, *words], stdout=writer, stderr=writer, check=False)
    os.close(writer)
    assert done.returncode == status


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="this system has no /dev/full")
def test_output_that_cannot_be_written_does_not_pass_for_a_failed_write(vault):
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*PROGRAM, "remember", "Tulips"], stdout=full, stderr=subprocess.PIPE, check=False)
    assert done.returncode == 1
    assert done.stderr == b"memskill: The command ran, but its output could not be written: No space left on device.\n"
    assert len(ask("list")["entries"]) == 1


@pytest.mark.parametrize(("variables", "styled"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_styles_are_for_a_terminal_that_wants_them(vault, variables, styled):
    pty = pytest.importorskip("pty", reason="this system has no pseudo-terminals")
    vault.remember("Tulips", propose=True)
    main, secondary = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    subprocess.run([*PROGRAM, "inbox"], stdout=secondary, env=environment, check=True)
    shown = os.read(main, 10_000)
    os.close(main)
    os.close(secondary)
    assert (b"Tulips" in shown, b"\x1b[" in shown) == (True, styled)
