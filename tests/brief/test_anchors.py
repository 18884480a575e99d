"""Entries checked against the files that they are about."""

import os
import shutil
import subprocess
import sys

import pytest
from support import git, hook_output, read, write

from memskill import Vault
from memskill.storage import files
from memskill.storage import git as running

TEXT = "Sessions renew through `refresh_token`, within GRACE_SECONDS of 30"


def code(subject, count=30):
    return "".join(f'def {subject}_{n}(value):\n    return load("{subject} {n}", value)\n' for n in range(count))


AUTH = "GRACE_SECONDS = 30\ndef refresh_token(session):\n    pass\n" + code("auth")


def commit(folder, message="Work"):
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", message)
    return git(folder, "rev-parse", "--short", "HEAD").strip()


def warned(vault, query="sessions renew"):
    hit = vault.recall(query).hits[0]
    return [(each.code, each.message.partition(" If the entry")[0]) for each in hit.warnings]


@pytest.fixture
def noted(repo):
    write(repo / "src/auth.py", AUTH)
    vault = Vault.init(repo / ".memory", policy="auto", model=False)
    vault.remember(TEXT, title="Sessions renew", files=["src/auth.py"])
    commit(repo)
    return vault


def clone(repo, home, *options):
    """As a teammate has it: with none of our private state."""
    shutil.rmtree(home / "memskill")
    git(home, "clone", "-q", *options, repo.as_uri(), "clone")
    return Vault.open(home / "clone")


def test_a_deleted_file_is_named_with_its_commit_on_every_kind_of_recall(noted, repo):
    assert warned(noted) == []
    os.unlink("src/auth.py")
    assert warned(noted) == [("file-deleted", "src/auth.py was deleted (not committed yet).")]
    message = f"src/auth.py was deleted in commit {commit(repo)}."
    assert warned(noted) == [("file-deleted", message)]
    assert message in noted.search("sessions")[0].warnings[0].message
    output = hook_output({"prompt": "how do sessions renew?"})
    assert f"Warning: {message}" in output["hookSpecificOutput"]["additionalContext"]
    assert output["systemMessage"] == "memskill recalled: Sessions renew (may be out of date)"


def test_renames_are_followed_and_a_recheck_takes_the_new_path(noted, repo):
    os.rename("src/auth.py", "src/login.py")
    assert warned(noted) == [("file-moved", "src/auth.py moved to src/login.py (not committed yet).")]
    commit(repo)
    git(repo, "mv", "src/login.py", "séance *.py")
    assert warned(noted) == [("file-moved", "src/auth.py moved to séance *.py (not committed yet).")]
    last = commit(repo)
    assert warned(noted) == [("file-moved", f"src/auth.py moved to séance *.py in commit {last}.")]
    opened = {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": {"file_path": "séance *.py"}}
    assert "Sessions renew" in hook_output(opened)["systemMessage"]

    saved = noted.recheck(noted.entries()[0].id)
    assert (saved.entry.files, warned(noted)) == (("séance *.py",), [])
    noted.undo(saved.change)
    assert warned(noted)[0][0] == "file-moved"


def test_a_rewrite_names_the_commit_that_did_it_and_a_recheck_clears_it(noted, repo):
    write("src/auth.py", code("oauth"))
    assert warned(noted) == [("file-changed", "src/auth.py has changed much (not committed yet).")]
    rewrite = commit(repo)
    write("src/auth.py", code("oauth", 31))
    commit(repo)
    assert warned(noted) == [("file-changed", f"src/auth.py has changed much, since commit {rewrite}.")]
    entry = noted.entries()[0]
    assert [noted.recheck(entry.id).outcome for _ in range(2)] == ["updated", "unchanged"]
    assert warned(noted) == []


@pytest.mark.parametrize(
    ("old", "new", "lost"), [("refresh_token", "renew", "refresh_token"), ("= 30", "= 60", "GRACE_SECONDS = 30")]
)
def test_a_small_edit_to_what_the_entry_quotes_is_a_warning(noted, repo, old, new, lost):
    write("src/auth.py", AUTH.replace(old, new))
    expected = f"src/auth.py no longer has `{lost}`, since commit {commit(repo)}."
    assert warned(noted) == [("file-changed", expected)]
    noted.edit(noted.entries()[0].id, text=TEXT.replace("30", "60").replace("refresh_token", "renew"))
    assert warned(noted) == []


def test_edits_elsewhere_growth_and_a_new_layout_raise_no_alarm(noted, monkeypatch):
    monkeypatch.setattr(running, "read", None)
    reformatted = AUTH.replace('"', "'").replace("(", "(\n\t").replace("\n", "\r\n")
    for text in (AUTH.replace("auth_7(value)", "other(value, more)"), AUTH + code("more", 200), reformatted):
        write("src/auth.py", text)
        assert warned(noted) == []


def test_a_rebase_or_a_shallow_clone_raises_no_alarm(noted, repo, home):
    write("src/auth.py", AUTH + "# one\n")
    git(repo, "commit", "-qa", "--amend", "-m", "Reworded")
    git(repo, "reflog", "expire", "--expire=now", "--all")
    git(repo, "gc", "-q", "--prune=now")
    assert warned(noted) == []
    assert warned(clone(repo, home, "--depth=1")) == []


def test_a_teammate_is_warned_from_git_alone(noted, repo, home):
    write("src/auth.py", code("oauth"))
    rewrite = commit(repo)
    assert warned(clone(repo, home)) == [("file-changed", f"src/auth.py has changed much, since commit {rewrite}.")]


def test_a_shallow_clone_blames_no_commit_that_it_cannot_see(noted, repo, home):
    os.unlink("src/auth.py")
    commit(repo)
    assert warned(clone(repo, home, "--depth=1")) == [("file-deleted", "src/auth.py is not in this checkout.")]


def test_files_that_are_ignored_or_outside_a_sparse_checkout_are_not_missed(noted, repo):
    write(".gitignore", "*.local\n")
    write("dev.local", "port 80\n")
    noted.remember("Tulips are configured in dev.local")
    commit(repo)
    os.unlink("dev.local")
    git(repo, "sparse-checkout", "set", ".memory")
    assert not os.path.exists("src/auth.py")
    assert warned(noted) == warned(noted, "tulips configured") == []


def test_paths_in_the_text_are_anchors_even_with_no_repository(vault):
    write("src/auth.py", AUTH)
    entry = vault.remember("Sessions renew in `src/auth.py:2`. See JOURNAL.md, Node.js and ../x.py.").entry
    assert [anchor.partition("@")[0] for anchor in entry.anchors] == ["src/auth.py"]
    write("src/auth.py", code("oauth"))
    assert warned(vault) == [("file-changed", "src/auth.py has changed much.")]
    os.unlink("src/auth.py")
    vault.edit(entry.id, text="Sessions renew in src/auth.py, hourly")
    assert warned(vault) == [("file-deleted", "src/auth.py is not in this checkout.")]
    vault.recheck(entry.id)
    assert warned(vault) == []


def test_a_recheck_mends_a_path_in_a_note_and_leaves_a_journals_words(noted, repo):
    note = noted.remember("Tulips grow in src/auth.py, not in old/src/auth.py.", type="fact").entry
    decision = noted.remember("Roses stay in src/auth.py", type="decision").entry
    git(repo, "mv", "src/auth.py", "src/login.py")
    assert noted.recheck(note.id).entry.text == "Tulips grow in src/login.py, not in old/src/auth.py."
    assert noted.recheck(decision.id).entry.text == decision.text
    assert warned(noted, "roses stay") == []
    write("src/login.py", code("oauth"))
    assert warned(noted, "roses stay") == [("file-changed", "src/login.py has changed much.")]


def test_a_folder_is_followed(noted, repo):
    noted.remember("Tulips are all in one package", files=["src/"])
    git(repo, "mv", "src", "lib")
    expected = f"src moved to lib in commit {commit(repo)}."
    assert warned(noted, "tulips package") == [("file-moved", expected)]


def test_another_tools_entry_is_judged_from_its_date(project, monkeypatch):
    git(project, "init", "-q")
    write("src/auth.py", AUTH)
    write("src/kept.py", code("kept"))
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2024-01-01T12:00:00")
    commit(project)
    monkeypatch.delenv("GIT_COMMITTER_DATE")
    paths = "- `src/auth.py` (the client)\n- src/kept.py\n- never/there.py\n- /etc/hosts\n- ../outside.py\n"
    entry = f"## Sessions renew\n**Date:** 2024-02-01\n**Best Practice:**\n- Hourly\n**Key Files/Paths:**\n{paths}"
    write("knowledge-base/auth.md", entry)
    vault = Vault.init(project, model=False)
    assert warned(vault) == []
    write("src/auth.py", code("oauth"))
    expected = f"src/auth.py has changed much, since commit {commit(project)}."
    assert warned(vault) == [("file-changed", expected)]
    vault.confirm(vault.entries()[0].id)
    assert warned(vault) == []
    assert paths in read("knowledge-base/auth.md")


def test_an_anchor_cannot_name_a_file_outside_the_project(vault, home):
    write(home / "secret", "canary")
    os.symlink(home / "secret", "link")
    anchors = f"link@1234567890ab, ../home/gone@1234567890ab, {home}/gone@1234567890ab"
    write("knowledge-base/a.md", f"## Sessions renew\n<!-- memskill anchors: {anchors} -->\nHourly\n")
    assert warned(vault) == []


def test_an_entry_that_is_due_for_review_says_so_until_it_is_rechecked(vault):
    write("memory/a.md", "---\nreview_after: 2020-01-01\n---\n# Sessions renew\n\nHourly\n")
    assert warned(vault) == [("review-due", "It has been due for review since 2020-01-01.")]
    vault.recheck(vault.entries()[0].id)
    assert warned(vault) == []


def test_git_is_asked_once_and_again_after_a_commit(noted, repo, monkeypatch):
    monkeypatch.setattr(files, "_TICK_NS", 0)
    write("src/auth.py", code("oauth"))
    first = warned(noted)
    with monkeypatch.context() as patch:
        patch.setattr(running, "read", None)
        assert warned(noted) == first
    rewrite = commit(repo)
    assert rewrite in warned(noted)[0][1]


def test_a_slow_git_costs_the_commit_and_not_the_warning(noted, home, monkeypatch):
    write(home / "bin/git", "#!/bin/sh\nexec sleep 30\n")
    (home / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr("memskill.search.library._CHECK_SECONDS", 0.5)
    write("src/auth.py", code("oauth"))
    assert warned(noted) == [("file-changed", "src/auth.py has changed much.")]


def test_the_prompt_hook_starts_no_process_for_a_small_edit(noted):
    write("src/auth.py", AUTH + "# more\n")
    command = [sys.executable, "-X", "importtime", "-m", "memskill", "hook", "claude"]
    payload = '{"prompt": "how do sessions renew?"}'
    done = subprocess.run(command, input=payload, capture_output=True, encoding="utf-8", check=True)
    assert "refresh_token" in done.stdout
    assert "subprocess" not in done.stderr
