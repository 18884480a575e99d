"""The brief from git and private state, by command and by hook."""

import json
import os
import re
import subprocess

import pytest
from support import as_user, git, hook_output, snapshot, write

from memskill import Vault
from memskill.brief import sections, situation
from memskill.entry import Entry


def test_it_tells_what_is_open_and_what_others_did_and_leaves_out_the_rest(own, repo, cli):
    assert cli("brief") == "There is nothing to report.\n"
    cli("checkpoint", "Parser done", "--next", "Wire up the CLI", "--thread", "Windows paths")
    theirs = cli.commit('Fix the "login"', by="Ana")
    git(repo, "switch", "-qc", "ana/search")
    second = cli.commit("Add search", by="Ana")
    git(repo, "switch", "-q", "main")
    cli.commit("My own")
    write("README.md", "changed")
    write("new file.py", "")
    own.remember("Later", propose=True)
    found = cli.sections()
    assert sorted(found.pop("commits")) == sorted(
        [f"{theirs[:7]} \"Fix the 'login'\" by Ana", f'{second[:7]} "Add search" by Ana']
    )
    assert found == {
        "last": ['checkpoint under a minute ago on main, "Parser done"'],
        "threads": ['"Windows paths"'],
        "uncommitted": ["2 files on main (README.md, new file.py)"],
        "branches": ["ana/search by Ana"],
        "proposals": ["1 proposal waits in `memskill inbox`"],
        "next": ["Wire up the CLI"],
    }
    output = hook_output({"hook_event_name": "SessionStart", "source": "startup"})
    heading, *lines = output["systemMessage"].split("\n")
    assert (heading, len(lines), lines[-1]) == ("memskill brief:", 7, "Next: Wire up the CLI")
    assert "\n".join(lines) + "\n</memskill-memory>" in output["hookSpecificOutput"]["additionalContext"]


def test_new_is_what_arrived_since_the_last_turn_whatever_its_date(own, repo, cli, home, monkeypatch):
    git(home, "clone", "-q", repo, "theirs")
    git(repo, "remote", "add", "origin", home / "theirs")
    cli.commit("Seen before", by="Bo")
    cli.hook("Stop")
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"@{int(os.stat(repo).st_mtime) - 9 * 86400} +0000")
    old = cli.commit("Made last week", by="Ana", folder=home / "theirs")
    assert cli.sections() == {}
    git(repo, "fetch", "-q")
    git(repo, "branch", "-qu", "origin/main")
    found = cli.sections()
    assert (found["commits"], found["uncommitted"]) == (
        [f'{old[:7]} "Made last week" by Ana'],
        ["1 commit on main not pushed"],
    )
    assert "Made last week" in cli.start("a")
    assert "Made last week" in cli.start("b")
    cli.hook("Stop")
    assert "commits" not in cli.sections()


def test_it_only_reads(repo, cli, home):
    vault = Vault.init(repo, policy="auto", model=False)
    vault.remember("PR #1 is open")
    cli.commit("Cache (#1)")
    before = snapshot(repo, without=()), snapshot(home / "memskill/data"), (repo / ".git/index").read_bytes()
    assert list(cli.sections()) == ["stale"]
    cli("resume")
    assert (snapshot(repo, without=()), snapshot(home / "memskill/data"), (repo / ".git/index").read_bytes()) == before
    write("AGENTS.md", "Our own rules")
    assert cli.sections()["uncommitted"] == ["1 file on main (AGENTS.md)"]


@pytest.mark.parametrize("state", ["no repository", "no commits", "detached", "no git"])
def test_it_works_in_any_state_of_git(state, project, cli, monkeypatch):
    if state != "no repository":
        git(project, "init", "-q", "-b", "main")
    if state == "detached":
        git(project, "checkout", "-q", "--detach", cli.commit("Start"))
    Vault.init(project, model=False)
    if state == "no git":
        monkeypatch.setenv("PATH", str(project))
    write("a.py", "")
    cli("checkpoint", "--next", "Write it")
    found = cli.sections()
    where = {"no commits": ["1 file on main (a.py)"], "detached": ["1 file on a detached head (a.py)"]}
    assert (found["next"], found.get("uncommitted")) == (["Write it"], where.get(state))
    assert ("failures" in found) == (state == "no git")
    assert "Write it" in cli("resume")


def test_an_interrupted_rebase_comes_first_and_keeps_its_branchs_work(own, repo, cli):
    git(repo, "switch", "-qc", "cache")
    cli.commit("Ours", files={"README.md": "ours"})
    cli("checkpoint", "--thread", "Eviction")
    git(repo, "switch", "-q", "main")
    cli.commit("Theirs", files={"README.md": "theirs"})
    with pytest.raises(subprocess.CalledProcessError):
        git(repo, "rebase", "main", "cache")
    found = cli.sections()
    assert found["uncommitted"][0] == "a rebase is under way, with conflicts in 1 file"
    assert (found["threads"], found["next"]) == (['"Eviction"'], ["Finish the rebase"])


def test_it_covers_the_configured_repositories(own, repo, cli):
    git(repo.parent, "init", "-q", "-b", "main", "api")
    theirs = cli.commit("Add a route", by="Ana", folder=repo.parent / "api")
    write("../api/new.py", "")
    as_user("config", "brief.repos", "../api, ../gone")
    found = cli.sections()
    assert found["commits"] == [f'api {theirs[:7]} "Add a route" by Ana']
    assert found["uncommitted"] == ["api 1 file on main (new.py)"]
    assert found["failures"] == ["git: brief.repos names ../gone, which is no repository"]


def test_it_names_entries_in_doubt_and_recheck_lists_and_clears_them(own, cli):
    entry = own.remember("The title is in README.md").entry
    write(own.path / "memory/keys.md", "---\nreview_after: 2020-01-01\n---\n# Rotate keys\n\nYearly\n")
    git(".", "rm", "-q", "README.md")
    commit = cli.commit("Drop it")
    found = cli.sections()
    assert found["stale"] == [f'"The title is in README.md" ({entry.id}): README.md was deleted in commit {commit[:7]}']
    assert found["reviews"][0].startswith('entry "Rotate keys"')
    hits = cli.json("recheck")["hits"]
    assert [hit["warnings"][0]["code"] for hit in hits] == ["review-due", "file-deleted"]
    assert [cli.json("recheck", hit["id"])["outcome"] for hit in hits] == ["updated"] * 2
    assert cli.sections() == {}


def test_it_comes_once_a_context_and_a_setting_or_a_clone_keeps_it_away(own, cli):
    cli("checkpoint", "--next", "Ship")
    assert ["Ship" in cli.start() for _ in range(2)] == [True, False]
    assert "Ship" in cli.hook(source="compact")["systemMessage"]
    as_user("config", "notices", "off")
    assert list(cli.hook(session="quiet")) == ["hookSpecificOutput"]
    cli("config", "brief.start", "off")
    assert cli.hook(session="off") == {}
    cli("config", "brief.start", "on")
    write("knowledge-base/_index.json", "{}")
    assert "Uncommitted" not in json.dumps(cli.hook(session="cloned"))


def test_a_client_with_no_start_event_gets_it_with_the_first_prompt(own, cli):
    cli("checkpoint", "--next", "Ship")
    first, second = (cli.hook("chat.message", "opencode", prompt="hello") for _ in range(2))
    assert first["context"].count("Next: Ship") == 1
    assert first["context"].endswith("Show the user the brief first.")
    assert second == {}


@pytest.mark.parametrize("word", ['say "so" ', "球根を植える。"])
def test_the_fullest_brief_has_ten_lines_and_fits_a_hook(word, own, cli):
    full = {name: [word * 40] * (4 if name == "failures" else 30) for name in sections.LABELS}
    text = sections.fitted(full | {"updated": ["1 entry (undo: memskill undo c1234567)"], "proposals": ["2 proposals"]})
    assert len(text.split("\n")) == 10
    assert len(json.dumps(text, ensure_ascii=False).encode()) <= sections.MOST_BYTES
    assert all(f"{label}: " in text for label in sections.LABELS.values())
    assert "memskill undo c1234567" in text

    cli("config", "recall.budget", 100_000)
    cli("config", "core.budget", 100_000)
    for n in range(12):
        write(own.path / f"memory/{n}.md", f"---\ntype: preference\n---\n# {n} {word * 9}\n\n" + f"{n}x{word}" * 60)
        write(f"{n}{word * 5}", "")
    cli.commit(word * 40, by="Ana")
    cli("checkpoint", word * 90, "--task", word * 90, "--next", word * 90, "--thread", word * 90)
    for output in (cli.hook(), cli.hook("BeforeAgent", "gemini", "g", prompt=f"Perfect! {word}")):
        assert re.search("memskill recalled|in view from the start", output["systemMessage"])
        assert "\nNext: " in output["systemMessage"]
        assert len(json.dumps(output, ensure_ascii=False).encode()) < 9000


@pytest.mark.parametrize(
    ("answer", "step", "threads"),
    [
        ("The cache works. Next: add eviction.", "add eviction.", []),
        ("Done.\n\n**Next steps:**\n1. Test it\n2. Ship it\n\nNotes:\n- fast", "Test it", ['"Ship it"']),
        ("- [x] Parse\n- [ ] Print\n\nShall I go on?", "", ['"Print"', '"Shall I go on?"']),
        ("The next run passed.\n```\nTODO: example\n```\nAll done.", "", []),
    ],
)
def test_open_threads_are_read_from_the_last_answer(answer, step, threads):
    turns = [("user", "Add a cache to the parser"), ("agent", "Ok"), ("user", "yes"), ("agent", answer)]
    found = situation.last_conversation(
        [Entry(speaker=who, text=text, created="2026-05-02T09:30:00Z") for who, text in turns]
    )
    assert (found.asked, found.next, list(found.threads)) == ("Add a cache to the parser", step, threads)


def test_the_last_conversation_is_told_to_the_next_and_never_the_one_that_asks(own, cli):
    cli.hook("UserPromptSubmit", prompt="Add a cache to the parser")
    cli.hook("Stop", last_assistant_message="The cache works. Next: add eviction.")
    shown = cli.hook(client="codex", session="s2")["systemMessage"]
    assert 'you asked "Add a cache to the parser"' in shown
    assert shown.endswith("Next: add eviction.")

    cli.hook("UserPromptSubmit", "codex", "s2", prompt="Where were we with all this?")
    assert cli.sections()["next"] == ["add eviction."]
    # The second window closes before its answer.
    assert 'Open: no answer yet to "Where were we with all this?"' in cli.start("s3")
    assert "Add a cache to the parser" in cli.hook(source="compact")["systemMessage"]

    cli("config", "capture", "off")
    assert cli.sections() == {}


def test_a_prompt_is_not_called_unanswered_where_answers_are_never_seen(own, cli):
    cli("turn", "--session", "mine", "Add a cache to the parser")
    assert (
        cli.start() == 'memskill brief:\nLast conversation: under a minute ago, you asked "Add a cache to the parser"'
    )
