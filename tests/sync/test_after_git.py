"""The same edits are merged by `sync` and by real git. GIT_SEEDS=N runs N seeds of the random comparison."""

import copy
import json
import os
import random
import shutil
import subprocess
import sysconfig

import pytest
from machines import Machine, bare, settle
from support import git, holding, hook_output, read, run, snapshot, write

from memskill import Vault
from memskill.conversation import sweep
from memskill.errors import BusyError, ConflictError
from memskill.formats import journal as current_state
from memskill.formats.memory_file import MemoryFile
from memskill.storage.files import CONFIG

VERBS = ["merge", "rebase", "pull", "cherry-pick", "squash"]
KINDS = {"topic": {"category": "workflow"}, "note": {"type": "fact"}, "journal": {"type": "decision"}}
PLACES = [*KINDS.values(), {"category": "ops"}, {"category": "style"}]


@pytest.fixture(autouse=True)
def program(monkeypatch, home):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"])
    monkeypatch.setenv("GIT_EDITOR", "true")
    write(home / ".gitconfig", "[user]\nname = Ann\nemail = ann@example.com\n")


class Story:
    """Two machines part, and each step that one takes is a commit on its branch."""

    def __init__(self, desk, laptop, folder):
        self.machines = {"one": desk, "two": laptop}
        self.folder = folder
        self.repo = folder / "app"
        self.root = self.repo / ".memory"

    def part(self):
        settle(*self.machines.values())
        self.root.mkdir(parents=True)
        git(self.repo, "init", "-q", "-b", "one")
        shutil.copy(self.machines["one"].root / CONFIG, self.root)
        self.commit("one")
        git(self.repo, "branch", "two")
        git(self.repo, "tag", "base")

    def commit(self, name):
        if git(self.repo, "branch", "--show-current").strip() != name:
            git(self.repo, "switch", "-q", name)
        for path in snapshot(self.root, without=(CONFIG,)):
            (self.root / path).unlink()
        shutil.copytree(self.machines[name].root, self.root, ignore=lambda *_: [CONFIG], dirs_exist_ok=True)
        git(self.repo, "add", "-A")
        git(self.repo, "commit", "-qm", f"Remember on {name}", "--allow-empty")

    def synced(self):
        settle(*self.machines.values())
        return self.machines["one"]

    def merged(self, verb, ours, *, driver, finish=True):
        """A copy of the repository after a user who resolves nothing has merged."""
        repo = self.folder / f"{verb}-{ours}-{driver}-{finish}"
        shutil.copytree(self.repo, repo)
        os.environ["MEMSKILL_HOME"] = f"{repo}-state"
        theirs = "one" if ours == "two" else "two"
        git(repo, "switch", "-q", ours)
        if driver:
            run("install", "merge-driver", cwd=repo)
        words = {
            "pull": ["pull", "--no-rebase", ".", theirs],
            "cherry-pick": ["cherry-pick", "--keep-redundant-commits", f"base..{theirs}"],
            "squash": ["merge", "--squash", theirs],
        }.get(verb, [verb, theirs])
        while finish and (not succeeds(repo, *words) or words[1] == "--squash"):
            git(repo, "add", "-A")
            words = [verb, "--continue"] if verb in ("rebase", "cherry-pick") else ["commit", "-qm", "Merge"]
        assert finish or not succeeds(repo, *words)
        return Vault.open(repo / ".memory")


def succeeds(repo, *words):
    done = subprocess.run(["git", *words], cwd=repo, capture_output=True, check=False)
    assert not done.returncode or b"CONFLICT" in done.stdout, done
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    return not done.returncode


@pytest.fixture
def story(desk, laptop, tmp_path):
    return Story(desk, laptop, tmp_path)


def said(vault):
    """A conflict's own id follows from its exact lines, so it goes by its winner's."""
    fields = ("title", "text", "type", "tags", "status", "confidence", "supersedes", "superseded_by")
    found = vault._access.library().shelves[0].read(lambda i: list(i.load(i.every_doc()).values()))
    return sorted(
        (e.conflict_with or e.id, "" if e.conflict_with else e.path, *(getattr(e, name) for name in fields))
        for e in found
    )


def check(vault, expected):
    before = snapshot(vault.path, without=())
    assert set(said(vault)) ^ set(expected) == set()
    assert all(vault.get(entry.id) for entry in vault.entries())
    waiting = [each for each in Vault(vault._access).inbox.waiting() if each.op == "conflict"]
    assert len(waiting) == sum("conflict" in row for row in expected)
    assert snapshot(vault.path, without=()) == before

    vault.remember("Quinces ripen late", skill="orchard")
    vault.undo()
    assert said(vault) == expected
    assert not holding(["<<<<<<<", ">>>>>>>", "memskill beside"], vault.path)
    files = {
        path: MemoryFile(path, data) for path, data in snapshot(vault.path).items() if "/" in path or "JOUR" in path
    }
    stored = [entry for file in files.values() for entry in file.entries]
    assert sorted((e.conflict_with or e.id, e.text) for e in stored) == sorted((row[0], row[3]) for row in expected)
    for row in json.loads(read(vault.path / "knowledge-base/_index.json"))["categories"]:
        assert row["count"] == sum(entry.path == f"knowledge-base/{row['file']}" for entry in stored), row
    if journal := files.get("JOURNAL.md"):
        assert current_state.drift(journal.document, journal.entries).status == "OK"
    rows = files["memory/MEMORY.md"].document.lines if "memory/MEMORY.md" in files else []
    notes = sorted(e.path for e in stored if e.path.startswith("memory/") and e.status == "active")
    assert sorted(f"memory/{row.partition('](')[2].partition(')')[0]}" for row in rows) == notes


def every_case(story):
    """Each case for each kind of file, in two commits a side."""
    one, two = story.machines.values()
    chance = random.Random(0)

    def words():
        return " ".join(f"w{chance.getrandbits(32):x}" for _ in range(3))

    cases = ("corrected", "moved", "both", "forgotten", "attempts")
    made = {(c, k): one.remember(words(), title=f"{c}{k}", **KINDS[k]).entry.id for c in cases for k in KINDS}
    story.part()
    for kind, place in KINDS.items():
        one.move(made["corrected", kind], category="ops")
        one.move(made["moved", kind], category="ops")
        one.forget(made["forgotten", kind])
        for machine, attempts in ((one, 4), (two, 5)):
            machine.remember(f"{attempts} {words()}", title=words(), supersedes=[made["attempts", kind]], **place)
            machine.edit(made["both", kind], text=words())
        two.edit(made["corrected", kind], text=words())
        two.move(made["moved", kind], category="style")
        two.edit(made["forgotten", kind], text=words())
    namesakes = [machine.remember(words(), title="Port", type="fact").entry.id for machine in (one, two)]
    story.commit("one")
    story.commit("two")
    for (name, machine), namesake in zip(story.machines.items(), namesakes, strict=True):
        machine.edit(namesake, text=words())
        machine.edit(made["both", "topic"], text=words())
        story.commit(name)
    return made


@pytest.fixture(scope="module")
def once():
    return {}


@pytest.fixture
def parted(once, tmp_path_factory, tmp_path):
    """Every case, and what a sync makes of it. It is told once, since each test merges only in copies of its own."""
    if not once:
        folder = tmp_path_factory.mktemp("parted")
        remote = bare(folder / "remote.git")
        story = Story(Machine(folder, "desk", remote), Machine(folder, "laptop", remote), folder)
        made = every_case(story)
        corrections = [story.machines["two"].get(made["corrected", kind]).text for kind in KINDS]
        synced = story.synced()
        found = [synced.get(made["corrected", kind]) for kind in KINDS]
        assert [(entry.category, entry.text) for entry in found] == [("ops", text) for text in corrections]
        assert len(synced.inbox()) == 6
        once.update(story=story, expected=said(synced))
    story = copy.copy(once["story"])
    story.folder = tmp_path
    return story, once["expected"]


@pytest.mark.parametrize("driver", [True, False])
@pytest.mark.parametrize("verb", VERBS)
def test_reads_give_what_sync_gives_and_the_next_write_mends(parted, verb, driver):
    story, expected = parted
    for ours in story.machines:
        check(story.merged(verb, ours, driver=driver), expected)


def test_a_write_in_the_middle_of_a_merge_leaves_each_side_in_the_files_that_git_named(parted):
    story, expected = parted
    vault = story.merged("merge", "one", driver=False, finish=False)
    assert said(vault) == expected
    named = git(vault.path, "diff", "--name-only", "--relative", "--diff-filter=U").split()
    vault.remember("Quinces ripen late", skill="orchard")
    vault.undo()
    assert not holding(["<<<<<<<"], vault.path)
    assert said(vault) == expected
    git(vault.path, "add", *named)
    git(vault.path, "commit", "-qm", "Merge")
    git(vault.path, "reset", "-q", "--hard")
    git(vault.path, "clean", "-qfd")
    check(vault, expected)


@pytest.mark.parametrize("verb", ["merge", "rebase", "squash"])
def test_a_clone_that_only_pulled_the_result_reads_the_same(parted, verb, tmp_path):
    story, expected = parted
    repo = story.merged(verb, "one", driver=True).path.parent
    git(tmp_path, "clone", "-q", "--no-local", "--single-branch", repo, "clone")
    check(Vault.open(tmp_path / "clone/.memory"), expected)


@pytest.mark.parametrize("seed", range(int(os.environ.get("GIT_SEEDS", "3"))))
def test_random_edits(story, seed):
    chance = random.Random(seed)

    def remember(machine, **more):
        text, title = f"w{chance.getrandbits(40):x}", f"t{chance.getrandbits(40):x}"
        machine.remember(text, title=title, **chance.choice(PLACES), **more)

    for _ in range(6):
        remember(story.machines["one"])
    story.part()
    for name, machine in story.machines.items():
        for _ in range(5):
            entry = chance.choice(sorted((e for e in machine.entries() if e.status == "active"), key=lambda e: e.text))
            action = chance.choice(["write", "edit", "edit", "move", "move", "forget", "supersede"])
            if action == "edit":
                machine.edit(entry.id, text=f"w{chance.getrandbits(40):x}")
            elif action == "move":
                machine.move(entry.id, **chance.choice(PLACES))
            elif action == "forget":
                machine.forget(entry.id)
            else:
                remember(machine, supersedes=[entry.id] if action == "supersede" else [])
        story.commit(name)
    expected = said(story.synced())
    for driver in (True, False):
        check(story.merged(chance.choice(VERBS), chance.choice(["one", "two"]), driver=driver), expected)


def rival_successors(story, texts=("Retry with 4 attempts", "Retry with 5 attempts")):
    old = story.machines["one"].remember("Retry with 3 attempts", category="ops").entry.id
    story.part()
    for (name, machine), text in zip(story.machines.items(), texts, strict=True):
        machine.remember(text, category="ops", supersedes=[old])
        story.commit(name)
    return old


@pytest.mark.parametrize("way", ["sync", "git"])
@pytest.mark.parametrize(
    ("answer", "left"), [(["approve"], ["4"]), (["reject"], ["5"]), (["approve", "--keep-both"], ["4", "5"])]
)
def test_of_two_successors_one_waits_for_an_answer(story, way, answer, left):
    old = rival_successors(story)
    vault = story.synced().enter()._vault if way == "sync" else story.merged("merge", "one", driver=False)
    [waiting] = Vault(vault._access).inbox.waiting()
    assert (waiting.entry.text, waiting.base.text) == ("Retry with 4 attempts", "Retry with 5 attempts")
    assert [hit.entry.text for hit in vault.recall("retry attempts").hits] == ["Retry with 5 attempts"]
    run("inbox", *answer, waiting.id, "--vault", vault.path, "--quote", "yes")
    assert sorted(entry.text.split()[2] for entry in vault.entries() if entry.status == "active") == left
    assert vault.get(vault.get(old).superseded_by).status == "active"
    assert not Vault(vault._access).inbox.waiting()


def test_the_same_correction_on_both_sides_asks_nothing(story):
    rival_successors(story, ["Retry with 4 attempts"] * 2)
    synced = story.synced()
    assert ([e.text for e in synced.entries() if e.status == "active"], synced.inbox()) == (
        ["Retry with 4 attempts"],
        [],
    )


def test_hooks_and_dry_runs_change_no_file_and_lint_mends(story):
    rival_successors(story)
    vault = story.merged("merge", "one", driver=False)
    before = snapshot(vault.path, without=())
    assert sweep.secure(vault._access)
    run("lint", "--fix", "--dry-run", cwd=vault.path, status=1)
    hook_output({"hook_event_name": "SessionStart"}, cwd=vault.path.parent)
    assert snapshot(vault.path, without=()) == before
    write(lock := vault.path.parent / ".git/index.lock", "")
    with pytest.raises(BusyError, match="git is at work"):
        vault.remember("Quinces ripen late")
    lock.unlink()
    run("lint", "--fix", cwd=vault.path)
    assert not holding(["<<<<<<<"], vault.path)


def test_reads_follow_a_merge_that_is_abandoned(story):
    rival_successors(story)
    vault = story.merged("merge", "one", driver=False, finish=False)
    assert len(Vault(vault._access).inbox.waiting()) == 1
    git(vault.path, "merge", "--abort")
    assert [entry.text for entry in vault.entries() if entry.status != "superseded"] == ["Retry with 4 attempts"]


def test_links_follow_an_entry_that_the_other_side_moved(story):
    one, two = story.machines.values()
    moved, other, _ = (one.remember(text, category="workflow").entry.id for text in ("Lint first", "Ship", "Otters"))
    story.part()
    one.move(moved, category="style")
    two.link(other, moved)
    story.commit("one")
    story.commit("two")
    for driver in (True, False):
        vault = story.merged("merge", "one", driver=driver)
        assert [link.target for link in vault.get(other).links] == ["style#Lint first"]
        assert (vault.get(moved).category, len(vault.get(moved).links)) == ("style", 1)


@pytest.mark.parametrize("verb", ["merge", "rebase"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_purge_beats_an_edit(story, kind, verb):
    one, two = story.machines.values()
    name = one.remember("Quokka wombat", **KINDS[kind]).entry.id
    story.part()
    one.purge(name)
    two.edit(name, text="Quokka wombat again")
    story.commit("one")
    story.commit("two")
    for ours in story.machines:
        vault = story.merged(verb, ours, driver=False)
        assert not vault.entries()


@pytest.mark.parametrize("is_undone", [False, True])
def test_forgetting_the_last_entry_of_a_file_holds_against_a_link_or_a_neighbour(story, is_undone):
    one, two = story.machines.values()
    note, lesson = one.remember("Port 1000", type="fact").entry.id, one.remember("Otters", category="ops").entry.id
    other = one.remember("Lint first", type="fact").entry.id
    story.part()
    changes = [one.forget(name).change for name in (note, lesson)]
    story.commit("one")
    for change in reversed(changes * is_undone):
        one.undo(change)
        story.commit("one")
    two.link(note, other)
    two.remember("Ship weekly", category="ops")
    story.commit("two")
    expected = said(story.synced())
    assert len(expected) == (4 if is_undone else 2)
    for verb, ours in (("merge", "one"), ("merge", "two"), ("rebase", "one")):
        check(story.merged(verb, ours, driver=False), expected)


@pytest.mark.parametrize("driver", [True, False])
def test_a_new_note_that_git_takes_for_a_renamed_one_stays_itself(story, driver):
    one, two = story.machines.values()
    name = one.remember("Port 1000", title="Port", type="fact").entry.id
    story.part()
    one.move(name, category="ops")
    new = one.remember("Otters", type="fact").entry.id
    two.edit(name, text="Port 2000")
    story.commit("one")
    story.commit("two")
    assert "=>" in git(story.repo, "diff", "--stat", "-M", "base", "one")
    for verb in ("merge", "rebase"):
        found = story.merged(verb, "two", driver=driver).entries()
        assert {e.id: (e.text, e.category) for e in found} == {name: ("Port 2000", "ops"), new: ("Otters", "")}


def test_a_purge_reaches_a_note_that_the_driver_kept_inside_another(story):
    story.part()
    for name, text in (("one", "Otters"), ("two", "Quokka wombat")):
        later = story.machines[name].remember(text, title="Animal", type="fact").entry.id
        story.commit(name)
    vault = story.merged("rebase", "two", driver=True)
    assert git(vault.path, "status", "--porcelain") == ""
    vault.sharing.purge(later)
    assert [entry.text for entry in vault.entries()] == ["Otters"]
    assert not holding(["wombat"], vault.path, *vault.path.parent.parent.glob("*-state/data/vaults/*/history.git"))


@pytest.mark.parametrize("text", ["Lint first", "Format first"])
def test_a_copy_made_by_hand_is_left_alone(repo, text):
    vault = Vault.init(repo / ".memory", policy="auto", model=False)
    name = vault.remember("Lint first", category="workflow").entry.id
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Remember")
    original = read(vault.path / "knowledge-base/workflow.md")
    write(vault.path / "knowledge-base/mine.md", original.replace("Lint first", text))
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Copy")
    vault.remember("Quinces ripen late", type="fact")
    assert read(vault.path / "knowledge-base/workflow.md") == original
    assert read(vault.path / "knowledge-base/mine.md") == original.replace("Lint first", text)
    with pytest.raises(ConflictError, match="both have the id"):
        vault.get(name)


def test_markers_that_are_an_example_in_a_fence_stay(repo):
    vault = Vault.init(repo / ".memory", policy="auto", model=False)
    text = "A conflict:\n\n```\n<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> main\n```\n"
    write(vault.path / "memory/git.md", text)
    vault.remember("Quinces ripen late", type="fact")
    assert read(vault.path / "memory/git.md") == text


def test_a_count_that_both_sides_raised_alike_is_mended_by_any_write(story):
    story.machines["one"].remember("Lint first", category="workflow")
    story.part()
    for name, text in (("one", "Otters hold hands"), ("two", "Ship weekly")):
        story.machines[name].remember(text, category="workflow")
        story.commit(name)
    expected = said(story.synced())
    for verb in ("merge", "rebase"):
        check(story.merged(verb, "one", driver=True), expected)
