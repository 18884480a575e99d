"""An anchor follows the function that its entry names."""

import os
import shutil

import pytest
from support import git, hook_output, write

from memskill import Vault
from memskill.anchors import definitions
from memskill.storage import files

JUDGE = "def judge(actor, quote):\n    return actor.is_user or quote.is_typed\n"
HOLDS = "MAX_AGE = 30\ndef holds_back(change):\n    return change.age > MAX_AGE\n"
SAVE = "def save_all(drafts):\n    return [each.commit() for each in drafts]\n"
BULK = "".join(f'def step_{n}(value):\n    return load("step {n}", value)\n' for n in range(30))


def commit():
    git(".", "add", "-A")
    git(".", "commit", "-qm", "Work")
    return git(".", "rev-parse", "--short", "HEAD").strip()


@pytest.fixture
def noted(repo):
    write("src/writer.py", JUDGE + HOLDS + SAVE + BULK)
    write("src/court.py", "def judge(case):\n    return case.verdict\n")
    vault = Vault.init(repo / ".memory", policy="auto", model=False)
    vault.remember("`judge` in src/writer.py never trusts a subagent", title="Trust")
    vault.remember("holds_back lets a change wait for MAX_AGE, 30 days", title="Waiting", files=["src/writer.py"])
    vault.remember("save_all commits each draft alone", title="Drafts", files=["src/writer.py"])
    commit()
    hook_output({"hook_event_name": "SessionStart", "source": "startup", "session_id": "earlier"})
    return vault


def served(path):
    event = {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": {"file_path": path}}
    output = hook_output(event | {"session_id": os.urandom(4).hex()})
    text = output["hookSpecificOutput"]["additionalContext"] if output else ""
    return [title for title in ("Trust", "Waiting", "Drafts") if title in text]


def entry(vault, title):
    return next(each for each in vault.entries() if each.title == title)


def warned(vault, title):
    hit = next(hit for hit in vault.search(title) if hit.entry.title == title)
    return [each.message.partition(" If the entry")[0] for each in hit.warnings]


def test_functions_that_leave_a_file_take_their_entries_along_though_it_still_imports_them(noted):
    write("src/policy.py", JUDGE + HOLDS)
    write("src/writer.py", "from policy import MAX_AGE, holds_back, judge\n" + SAVE + BULK)
    assert served("src/policy.py") == ["Trust", "Waiting"]
    assert warned(noted, "Trust") == ["`judge` moved from src/writer.py to src/policy.py (not committed yet)."]
    moved = f"`holds_back`, `MAX_AGE` moved from src/writer.py to src/policy.py in commit {commit()}."
    assert (warned(noted, "Waiting"), warned(noted, "Drafts")) == ([moved], [])

    assert noted.recheck(entry(noted, "Waiting").id).entry.files == ("src/policy.py",)
    assert noted.recheck(entry(noted, "Trust").id).entry.text == "`judge` in src/policy.py never trusts a subagent"
    assert [served(f"src/{name}.py") for name in ("policy", "writer", "court")] == [
        ["Trust", "Waiting"],
        ["Drafts"],
        [],
    ]
    assert warned(noted, "Trust") == warned(noted, "Waiting") == []


def test_a_file_that_is_split_sends_each_entry_to_its_own_part_whatever_git_calls_the_rename(noted, repo, home):
    os.unlink("src/writer.py")
    write("src/policy.py", JUDGE + HOLDS)
    write("src/change.py", SAVE + BULK)
    split = commit()
    # As for a teammate, who has nothing but git to go by.
    shutil.rmtree(home / "memskill")
    vault = Vault.init(repo / ".memory", policy="auto", model=False)
    assert warned(vault, "Trust") == [f"`judge` moved from src/writer.py to src/policy.py in commit {split}."]
    assert warned(vault, "Drafts") == [f"src/writer.py moved to src/change.py in commit {split}."]
    assert vault.recheck(entry(vault, "Waiting").id).entry.files == ("src/policy.py",)
    assert vault.recheck(entry(vault, "Drafts").id).entry.files == ("src/change.py",)
    assert served("src/policy.py") == ["Trust", "Waiting"]


def test_a_function_is_followed_when_it_is_copied_first_or_written_again_later(noted, monkeypatch):
    monkeypatch.setattr(files, "_TICK_NS", 0)
    write("src/policy.py", JUDGE)
    commit()
    assert (served("src/policy.py"), warned(noted, "Trust")) == ([], [])
    write("src/writer.py", SAVE + BULK)
    commit()
    assert "to src/policy.py" in warned(noted, "Trust")[0]
    assert "no longer has `holds_back`" in warned(noted, "Waiting")[0]
    write("src/ages.py", "MAX_AGE = 60\ndef holds_back(proposal, now):\n    return now - proposal.made > MAX_AGE\n")
    assert served("src/ages.py") == ["Waiting"]
    assert noted.recheck(entry(noted, "Waiting").id).entry.files == ("src/ages.py",)


def test_a_value_that_changed_on_the_way_is_still_a_warning(noted):
    write("src/policy.py", HOLDS.replace("30", "60"))
    write("src/writer.py", JUDGE + SAVE + BULK)
    assert warned(noted, "Waiting")[0].endswith("None of these files has `MAX_AGE = 30` any more.")


def test_a_namesake_an_example_and_a_choice_of_two_are_not_followed(noted):
    write("src/writer.py", SAVE + BULK)
    write("docs/old.md", JUDGE)
    write("src/one.py", HOLDS)
    write("src/two.py", HOLDS)
    assert "src/writer.py no longer has `judge`" in warned(noted, "Trust")[0]
    assert "src/writer.py no longer has `holds_back`" in warned(noted, "Waiting")[0]


def test_an_entry_about_two_functions_stays_with_one_and_is_brought_by_the_other(noted):
    noted.edit(entry(noted, "Drafts").id, text="save_all asks `judge` about each draft")
    write("src/policy.py", JUDGE)
    write("src/writer.py", "from policy import judge\n" + HOLDS + SAVE + BULK)
    assert noted.recheck(entry(noted, "Drafts").id).entry.files[0] == "src/writer.py"
    assert served("src/policy.py") == ["Trust", "Drafts"]


@pytest.mark.parametrize(
    "line",
    [
        "    async def load(self):",
        "class load(Base):",
        "load: Final[int] = 3",
        "export default async function load(id) {",
        "export const load = async (id) => {",
        "  private async load(id: string): Promise<User> {",
        "func (s *Store) load(id int) error {",
        "pub(crate) fn load<T>(id: T) {",
        "  def self.load(id)",
        "    public static List<User> load(int id) throws IOException {",
        "static char *load(const char *name,\n    int size)\n{",
        "void Store::load() const {",
        "load() {",
    ],
)
def test_a_definition_is_told_by_its_form(line):
    assert list(definitions.found_in(line.encode())) == ["load"]


@pytest.mark.parametrize(
    "line",
    [
        "from store import load",
        "    load = store.load",
        "    return load(id)",
        "const load = require('./load')",
        "\tif load(id) {",
        "  load(id, () => {",
        "# def load(id):",
        "int load(int id);",
    ],
)
def test_a_use_is_no_definition(line):
    assert definitions.found_in(line.encode()) == {}
