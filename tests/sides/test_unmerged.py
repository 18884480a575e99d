"""What the user saved and git took away before it was merged."""

import pytest
from support import ask, ask_as_user, git, holding, hook, run, snapshot, write

DEAD_END = "Kafka is too heavy for the job queue"
QUESTION = "is Kafka too heavy for the job queue?"


def commit(repo):
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Work")


def listed(**options):
    return {entry["text"]: entry["branch"] for entry in ask("list", **options)["entries"]}


@pytest.fixture
def spike(shared):
    ask_as_user("remember", "Prices are whole cents", "--type", "decision")
    commit(shared)
    git(shared, "checkout", "-qb", "spike")
    return ask_as_user("remember", DEAD_END, "--type", "decision")["entry"]


def abandon(repo):
    git(repo, "reset", "-q", "--hard")
    git(repo, "checkout", "-q", "main")
    git(repo, "branch", "-qD", "spike")


@pytest.mark.parametrize("is_committed", [False, True])
def test_it_stays_in_recall_with_its_branch_and_no_file_changes(shared, spike, is_committed):
    if is_committed:
        commit(shared)
    abandon(shared)
    before = snapshot(shared, without=())
    recalled = hook(QUESTION)
    assert (DEAD_END in recalled, "branch spike" in recalled) == (True, True)
    assert listed() == {"Prices are whole cents": None, DEAD_END: "spike"}
    assert snapshot(shared, without=()) == before
    ask_as_user("remember", "Tulips want cold winters")
    assert listed()[DEAD_END] == "spike"


def test_it_can_be_shared(shared, spike):
    abandon(shared)
    ask_as_user("move", spike, "--shared")
    assert (listed()[DEAD_END], len(ask("list")["entries"])) == (None, 2)
    assert holding(["Kafka"], shared / ".memory")


def test_it_can_be_forgotten_and_that_undone(shared, spike):
    abandon(shared)
    ask_as_user("forget", spike)
    assert DEAD_END not in listed()
    ask_as_user("undo")
    assert (listed()[DEAD_END], git(shared, "status", "--porcelain")) == ("spike", "")


def test_it_can_be_purged(shared, spike, home):
    abandon(shared)
    assert DEAD_END in listed()
    ask_as_user("forget", spike, "--purge")
    assert not holding(["Kafka"], home, shared / ".memory")


def test_it_is_there_once_whichever_branch_is_out_and_not_after_a_teammate_removes_it(shared, spike):
    commit(shared)
    for branch, mark in (("main", "spike"), ("spike", None), ("main", "spike")):
        git(shared, "checkout", "-q", branch)
        assert (listed()[DEAD_END], len(ask("list")["entries"])) == (mark, 2)
    git(shared, "merge", "-q", "--squash", "spike")
    commit(shared)
    assert listed()[DEAD_END] is None
    git(shared, "revert", "--no-edit", "HEAD")
    assert DEAD_END not in listed()


def test_it_outlives_its_worktree(shared, tmp_path):
    git(shared, "worktree", "add", "-q", "-b", "try", tmp_path / "try")
    ask_as_user("remember", DEAD_END, cwd=tmp_path / "try")
    git(shared, "worktree", "remove", "--force", tmp_path / "try")
    assert listed() == {DEAD_END: "try"}


def test_a_correction_that_git_took_away_stands_beside_the_old_words(shared, spike):
    (old,) = (entry["id"] for entry in ask("list")["entries"] if entry["id"] != spike)
    ask_as_user("edit", old, "--text", "Prices are whole cents, and yen have none")
    abandon(shared)
    assert listed()["Prices are whole cents, and yen have none"] == "spike"
    assert listed()["Prices are whole cents"] is None


@pytest.mark.parametrize("how", ["forget", "undo", "by hand"])
def test_what_the_user_removed_stays_removed(shared, spike, how):
    if how == "by hand":
        write(shared / ".memory/JOURNAL.md", git(shared, "show", "HEAD:.memory/JOURNAL.md"))
    else:
        ask_as_user(*(["forget", spike] if how == "forget" else ["undo"]))
    assert DEAD_END not in listed()
    abandon(shared)
    assert DEAD_END not in listed()


def test_it_has_no_byline_as_it_is_the_users_own(shared, spike):
    abandon(shared)
    assert " by " not in run("list").stdout + run("recall", QUESTION).stdout


@pytest.mark.parametrize("is_rewording", [False, True])
def test_undoing_its_save_ends_it_and_that_can_be_redone(shared, spike, is_rewording):
    text = DEAD_END
    if is_rewording:
        text, prices = "Prices are whole pence", ask("list")["entries"][1]["id"]
        ask_as_user("edit", prices, "--text", text)
    commit(shared)
    abandon(shared)
    before = listed()
    ask_as_user("remember", "Tulips want cold winters")
    ask_as_user("undo")
    undone = ask_as_user("undo")["change"]
    assert listed() == {each: branch for each, branch in before.items() if each != text}
    ask_as_user("undo", undone)
    assert (listed(), before[text]) == (before, "spike")


def test_an_undo_that_cannot_end_it_says_how_to(shared, spike):
    saved = ask("log")["changes"][0]["id"]
    ask_as_user("edit", spike, "--text", "Kafka is far too heavy")
    abandon(shared)
    assert f"forget {spike}" in run("undo", env={"MEMSKILL_ACTOR": "user"}, status=1).stderr
    assert f"forget {spike}" in ask_as_user("undo", saved)["warnings"][0]["message"]
    assert listed()["Kafka is far too heavy"] == "spike"
