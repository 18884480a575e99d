"""How private state finds its project."""

import shutil

import pytest
from support import ask, ask_as_user, git, holding, hook, hook_output, run

INIT = ("--no-model", "--client", "none")
INVOICES = "Invoices are numbered per year"


def texts(**options):
    return [entry["text"] for entry in ask("list", **options)["entries"]]


def waiting(**options):
    return [each["entry"]["text"] for each in ask("inbox", **options)["proposals"]]


def test_a_worktree_leaves_the_main_checkouts_history_and_inbox_alone(shared, tmp_path):
    change = ask_as_user("forget", ask_as_user("remember", INVOICES)["entry"])["change"]
    run("remember", "A guess about gadgets")
    git(shared, "add", ".")
    git(shared, "commit", "-qm", "More")
    git(shared, "checkout", "-q", "-b", "old", "HEAD~2")
    git(shared, "worktree", "add", "-q", "-b", "feature", tmp_path / "feature", "main")
    ask_as_user("remember", "A worktree fact", cwd=tmp_path / "feature")
    run("remember", "A guess from the worktree", cwd=tmp_path / "feature")
    git(shared, "checkout", "-q", "main")
    git(shared, "worktree", "remove", "--force", tmp_path / "feature")
    assert waiting() == ["A guess about gadgets", "A guess from the worktree"]
    ask_as_user("undo", change)
    assert INVOICES in texts()


def test_a_fresh_clone_has_the_private_side_and_the_settings_but_must_be_trusted(shared, tmp_path):
    clone = tmp_path / "clone"
    git(tmp_path, "clone", "-q", shared, clone)
    ask_as_user("init", *INIT, cwd=clone)
    ask_as_user("config", "capture", "false", cwd=clone)
    ask_as_user("remember", INVOICES, "--private", cwd=clone)
    run("remember", "A guess about gadgets", cwd=clone)
    shutil.rmtree(clone)
    git(tmp_path, "clone", "-q", f"file://{shared}", clone := tmp_path / "again")
    assert texts(cwd=clone) == [INVOICES]
    run("remember", "Another guess", cwd=clone)
    assert not ask("status", cwd=clone)["initialised"]
    ask_as_user("init", *INIT, cwd=clone)
    assert (ask("config", cwd=clone)["settings"]["capture"], len(waiting(cwd=clone))) == (False, 2)


@pytest.mark.parametrize("is_repository", [False, True])
@pytest.mark.parametrize("kind", ["--private", "--shared"])
def test_memory_follows_a_renamed_folder_and_its_old_path_inherits_nothing(tmp_path, kind, is_repository):
    def start(folder):
        folder.mkdir()
        if is_repository:
            git(folder, "init", "-q")
        ask_as_user("init", kind, *INIT, cwd=folder)

    old, new = tmp_path / "work", tmp_path / "client-a"
    start(old)
    ask_as_user("remember", INVOICES, "--private", cwd=old)
    run("remember", "A guess about gadgets", cwd=old)
    hook("the xylophone is out of tune", cwd=old)
    old.rename(new)
    start(old)
    assert (texts(cwd=old), waiting(cwd=old), ask_as_user("search", "xylophone", cwd=old)["hits"]) == ([], [], [])
    ask_as_user("init", *INIT, cwd=new)
    assert (texts(cwd=new), waiting(cwd=new)) == ([INVOICES], ["A guess about gadgets"])
    assert ask_as_user("search", "xylophone", cwd=new)["hits"]


def test_a_folder_keeps_its_private_vault_when_it_becomes_a_repository(project):
    run("init", "--private", *INIT)
    ask_as_user("remember", INVOICES)
    git(project, "init", "-q")
    ask_as_user("remember", "Tulips want cold winters")
    assert (len(texts()), git(project, "status", "--porcelain")) == (2, "")


def test_init_names_a_vault_whose_project_is_gone_and_the_user_can_take_it(tmp_path):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
    run("init", "--private", *INIT, cwd=tmp_path / "first")
    ask_as_user("remember", INVOICES, cwd=tmp_path / "first")
    shutil.rmtree(tmp_path / "first")
    (hint,) = ask_as_user("init", "--private", *INIT, cwd=tmp_path / "second")["warnings"]
    words = hint["message"].partition("memskill ")[2].split()
    assert ask(*words, *INIT, cwd=tmp_path / "second", status=1)["error"]["code"] == "refused"
    ask_as_user(*words, *INIT, cwd=tmp_path / "second")
    assert texts(cwd=tmp_path / "second") == [INVOICES]


def test_a_purge_reaches_every_worktree_that_is_or_was(shared, tmp_path, home):
    secret = "The acquisition target is Quuxcorp in Zanzibar."
    git(shared, "worktree", "add", "-q", "-b", "gone", tmp_path / "gone")
    hook(secret, cwd=tmp_path / "gone")
    entry = ask_as_user("remember", secret, "--type", "fact", cwd=tmp_path / "gone")["entry"]
    git(tmp_path / "gone", "add", ".")
    git(tmp_path / "gone", "commit", "-qm", "Target")
    git(shared, "merge", "-q", "gone")
    git(shared, "worktree", "remove", tmp_path / "gone")
    git(shared, "worktree", "add", "-q", "-b", "live", tmp_path / "live")
    assert texts(cwd=tmp_path / "live") == [secret]
    ask_as_user("forget", entry, "--purge")
    assert not holding(["Quuxcorp"], home, shared / ".memory", tmp_path / "live/.memory")


def test_a_purge_of_a_personal_entry_reaches_the_project_that_it_came_from(shared, tmp_path, home):
    said = "I prefer window seats because of my Meniere disease."
    hook(said)
    hook_output({"hook_event_name": "Stop", "last_assistant_message": "ok"})
    assert waiting() == [said]
    entry = ask_as_user("remember", said, "--type", "fact", "--shared")["entry"]
    ask_as_user("move", entry, "--global")
    ask_as_user("forget", entry, "--purge", cwd=home)
    assert not holding(["Meniere"], home, shared / ".memory")
