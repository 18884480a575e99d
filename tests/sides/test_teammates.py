"""Two people in one repository, each with a home of their own, who change the same entry."""

import subprocess

import pytest
from support import as_user, ask_as_user, git

THREE, FOUR, FIVE = (f"Retries stop after {number} attempts" for number in (3, 4, 5))


class Person:
    def __init__(self, folder, name, origin):
        self.repo = folder / name
        self.options = {"cwd": self.repo, "env": {"MEMSKILL_HOME": str(folder / f"home-{name}")}}
        git(folder, "clone", "-q", str(origin), name)
        git(self.repo, "config", "user.name", name)
        git(self.repo, "config", "user.email", f"{name}@example.com")
        self.run("init", "--no-model", "--client", "none")

    def run(self, *arguments, **options):
        return as_user(*arguments, **self.options, **options)

    def ask(self, *arguments):
        return ask_as_user(*arguments, **self.options)

    def commit(self):
        git(self.repo, "add", "-A")
        git(self.repo, "commit", "-qm", "Work")

    def push(self):
        self.commit()
        git(self.repo, "push", "-q")

    def pull(self):
        """It may stop at a conflict."""
        command = ["git", "pull", "--no-rebase"]
        return subprocess.run(command, cwd=self.repo, capture_output=True, text=True, check=False).stdout

    def texts(self):
        return sorted(entry["text"] for entry in self.ask("list")["entries"])

    def notes(self):
        return sorted(path.name for path in (self.repo / ".memory/memory").glob("[a-z]*.md"))


@pytest.fixture
def team(shared, tmp_path):
    git(tmp_path, "clone", "-q", "--bare", str(shared), "origin")
    alice, bob = (Person(tmp_path, name, tmp_path / "origin") for name in ("Alice", "Bob"))
    saved = alice.ask("remember", THREE, "--type", "fact")
    alice.push()
    bob.pull()
    return alice, bob, saved["entry"]


def test_an_undo_does_not_lead_to_undoing_a_pull_and_that_names_what_it_takes_back(team):
    alice, bob, name = team
    bob.ask("edit", name, "--text", FIVE)
    tulips = bob.ask("remember", "Tulips want cold winters")["entry"]
    bob.push()
    alice.pull()
    hint = alice.run("undo", status=1).stderr
    assert ("by Bob" in hint, f"memskill forget {name}" in hint, "memskill undo" in hint) == (True, True, False)
    pull = alice.ask("log")["changes"][0]["id"]
    assert sorted(alice.run("undo", pull).stderr.splitlines()) == [
        f'Changed back "{FIVE}" ({name}), by Bob.',
        f'Removed "Tulips want cold winters" ({tulips}), by Bob.',
    ]


@pytest.mark.parametrize("option", ["--private", "--global"])
def test_an_id_that_comes_back_beside_the_users_own_is_named_and_both_can_be_reached(team, option):
    alice, bob, name = team
    alice.ask("move", name, option)
    alice.push()
    bob.ask("edit", name, "--text", FIVE)
    bob.commit()
    bob.pull()
    bob.push()
    alice.pull()
    for command in (("list",), ("show", name), ("edit", name, "--tag", "jobs")):
        assert alice.run(*command).stderr.count(f'"{THREE}". To reach that one, add {option}') == 1
    assert THREE in alice.run("recall", FIVE).stdout
    assert alice.ask("show", name, option)["entry"]["text"] == THREE
    alice.ask("forget", name, option)
    assert alice.texts() == [FIVE]
    alice.ask("undo")
    assert THREE in alice.run("forget", name).stderr
    assert alice.texts() == [THREE]


@pytest.mark.parametrize(("how", "driver"), [("edit", False), ("edit", True), ("supersede", False)])
def test_a_conflict_is_merged_named_and_taken(team, how, driver):
    alice, bob, name = team
    if driver:
        bob.run("install", "merge-driver")
    for person, text in ((alice, FOUR), (bob, FIVE)):
        person.ask(*(("edit", name, text) if how == "edit" else ("remember", text, "--supersedes", name)))
    alice.push()
    bob.commit()
    bob.pull()
    (conflict,) = bob.ask("inbox")["proposals"]
    fixed = bob.run("lint", "--fix").stdout
    assert (fixed.startswith("Merged what git left in "), "Nothing was fixed" in fixed) == (True, False)
    assert "Nothing was fixed" in bob.run("lint", "--fix").stdout
    assert "but a conflict" in bob.run("inbox").stderr
    for action in ("approve", "reject"):
        assert f"inbox approve {conflict['id']}" in bob.run("inbox", action, "--all").stderr
    bob.ask("inbox", "approve", conflict["id"])
    text = conflict["entry"]["text"]
    assert bob.ask("show", conflict["id"])["entry"]["text"] == text
    left = [text] if how == "edit" else [THREE, text]
    assert bob.notes() == [each.lower().replace(" ", "-") + ".md" for each in left]
    assert bob.ask("lint")["findings"] == []


def test_a_rename_that_git_takes_for_a_deletion_merges_as_the_manual_says(team):
    alice, bob, name = team
    text = "Give up on a job once it has failed four times, and page whoever is on call that week about the queue"
    alice.ask("edit", name, text)
    alice.push()
    bob.ask("edit", name, "--tag", "jobs")
    bob.commit()
    assert "modify/delete" in bob.pull()
    bob.run("lint", "--fix")
    bob.push()
    alice.pull()
    (entry,) = alice.ask("list")["entries"]
    assert (entry["id"], entry["text"], entry["tags"], len(alice.notes())) == (name, text, ["jobs"], 1)
