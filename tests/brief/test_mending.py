"""Entries that call a pull request, branch or ticket open after it has ended."""

import time

import pytest
from support import git, read, snapshot, write

from memskill import Vault, clock
from memskill.adapters.trackers.source import Ending
from memskill.brief import claims


def mended(text):
    return claims.mended(text, {each.subject: Ending(subject=each.subject, how="merged") for each in claims.find(text)})


def test_a_claim_is_replaced_where_it_stands():
    cases = {
        "PR #12 is open. It adds the cache.": "PR #12 was merged. It adds the cache.",
        "The fix is in pull request 12, which is still in review": "The fix is in pull request 12, which was merged",
        "PR #12 (add caching) is open and waiting for review from Ana.": "PR #12 (add caching) was merged.",
        "PR #12 for the login fix is awaiting review": "PR #12 for the login fix was merged",
        "- acme/app#12: open\n- ENG-7 (in progress)": "- acme/app#12: merged\n- ENG-7 (merged)",
        "| PR #12 | **open** |": "| PR #12 | **merged** |",
        "[PR 3](https://example.com/a/b/pull/3) is not merged yet": "[PR 3](https://example.com/a/b/pull/3) was merged",
        "Branch `fix/auth` is unmerged, so pin v2": "Branch `fix/auth` was merged, so pin v2",
        "The fix/auth branch is still open": "The fix/auth branch was merged",
        "Opened PR #12 for the cache": "Opened PR #12 (merged) for the cache",
        "The fix is in open PR #12.": "The fix is in PR #12 (merged).",
    }
    assert {text: mended(text) for text in cases} == cases
    assert [list(claims.find(text)) for text in cases.values()] == [[]] * len(cases)


def test_what_only_looks_like_a_claim_is_left():
    others = [
        "PR #12 fixed the open file leak",
        "PR #12 was open for a week",
        "PR #12 is open to abuse",
        "PR #12 is not open",
        "If PR #12 is still open, rebase it",
        "Is PR #12 still open?",
        "The upstream PR #12 is open",
        "React's PR #12 is open",
        'The bot prints "PR #12 is open"',
        "Remember to open PR #12 in the browser",
        "Opened PR #12, and merged it",
        "```\nPR #12 is open\n```",
        "Port 12 is open",
    ]
    assert [text for text in others if list(claims.find(text))] == []


def test_a_start_mends_all_in_one_change_which_stays_undone(own, cli):
    lesson = own.remember("PR #12 is open, so pin the parser", title="Pin the parser").entry
    note = own.remember("PR #12 is in review. PR #13 is open.", type="project").entry
    cli.commit("Fix the parser (#12)")
    before = snapshot(own.path)
    assert len(cli.sections()["stale"]) == 2
    shown, change = cli.start(), own.log()[0]
    assert (
        f"Brought up to date: 2 entries (undo: memskill undo {change.id}); #12 was merged on {clock.today()}" in shown
    )
    assert own.get(lesson.id).text == f"PR #12 was merged on {clock.today()}, so pin the parser"
    after = own.get(note.id)
    assert (after.title, after.confidence) == (f"PR #12 was merged on {clock.today()}", "probable")
    assert after.text.endswith("PR #13 is open.")
    own.undo(change.id)
    assert ("#12 was merged" in cli.start("second"), snapshot(own.path)) == (False, before)


def test_a_journal_gets_a_new_entry(own, cli):
    old = own.remember("PR #12 is open", title="Cache", type="status").entry
    cli.commit("Merge pull request #12 from acme/cache")
    cli.start()
    (hit,) = own.recall("cache").hits
    assert (hit.entry.text, hit.entry.supersedes) == (f"PR #12 was merged on {clock.today()}", (old.id,))
    assert "\nPR #12 is open\n" in read(own.path / "JOURNAL.md")
    own.undo()
    assert [(each.id, each.status) for each in own.entries()] == [(old.id, "active")]


@pytest.mark.parametrize(
    ("policy", "tracked", "kind"),
    [("ask", True, "fact"), ("ask", True, "status"), ("ask", False, "fact"), ("auto", True, "fact")],
)
def test_only_a_tracked_vault_under_ask_gets_a_proposal(policy, tracked, kind, repo, cli):
    vault = Vault.init(repo / ".memory", policy=policy, model=False)
    vault.remember("PR #12 is open", title="Cache", type=kind)
    if tracked:
        git(repo, "add", ".")
    cli.commit("Cache (#12)")
    shown = cli.start()
    assert ("1 proposal waits" in shown, "Brought up to date" in shown) == (
        policy == "ask" and tracked,
        not (policy == "ask" and tracked),
    )
    if "proposal" in shown:
        assert git(repo, "status", "--porcelain") == ""
        cli.start("second")
        (proposal,) = cli.json("inbox")["proposals"]
        cli("inbox", "approve", proposal["id"], "--quote", "Yes")
    assert "was merged" in vault.recall("cache").hits[0].entry.text


def test_git_tells_a_merged_branch_from_a_new_unmerged_or_deleted_one(own, repo, cli):
    for name in ("fix/merged", "fix/gone", "fix/open", "fix/dropped", "fix/again"):
        git(repo, "switch", "-qc", name, "main")
        cli.commit(name)
    git(repo, "switch", "-q", "main")
    for name in ("fix/merged", "fix/gone", "fix/again"):
        git(repo, "merge", "-q", "--no-ff", "--no-edit", name)
    git(repo, "switch", "-q", "fix/again")
    cli.commit("More")
    git(repo, "switch", "-qc", "fix/forward", "main")
    cli.commit("Forward")
    git(repo, "switch", "-q", "main")
    git(repo, "merge", "-q", "fix/forward")
    git(repo, "branch", "fix/new")
    git(repo, "branch", "-D", "fix/gone", "fix/dropped")
    names = ("merged", "gone", "forward", "open", "dropped", "again", "new")
    entry = own.remember(
        "\n".join(f"Branch fix/{name} is open." for name in names), title="Branches", type="fact"
    ).entry
    cli.start()
    assert ["was merged" in line for line in own.get(entry.id).text.split("\n")] == [True] * 3 + [False] * 4


def test_each_service_vouches_for_its_own(github, jira, linear, own, cli):
    ended = {"closed": True, "closedAt": github.stamp()}
    github.named = {1: ended | {"merged": True}, 2: ended | {"merged": False}, 3: {"closed": False, "closedAt": None}}
    github.named |= {5: ended | {"closedAt": github.stamp(400)}, "fix/squashed": [ended | {"state": "MERGED"}]}
    jira.add("OPS-1", "Done", done=True)
    jira.add("OPS-2", "Open")
    linear.add("ENG-1", "Done", done=True)
    expected = {"PR #1": "merged", "acme/app#2": "closed", "Branch fix/squashed": "merged", "OPS-1": "closed"}
    expected |= {"ENG-1": "closed"} | dict.fromkeys(("PR #3", "PR #4", "PR #5", "other/app#1", "OPS-2", "NONE-1"))
    entry = own.remember("\n".join(f"{name} is open." for name in expected), title="State", type="project").entry
    write(own.path / "memory/quiet.md", "---\nsensitivity: internal\n---\nSECRET-1 is open.\n")
    assert "Not available" not in cli.start()
    lines = [f"{name} was {how} on {clock.today()}." if how else f"{name} is open." for name, how in expected.items()]
    assert own.get(entry.id).text.split("\n") == lines
    assert "SECRET" not in str(jira.requests + linear.requests)


def test_an_old_answer_or_a_held_lock_changes_nothing(linear, own, cli, monkeypatch):
    linear.add("ENG-1", "Done", done=True)
    entry = own.remember("ENG-1 is in progress").entry
    with own._access.writer(own._access.place).changing():
        assert "May be out of date" in cli.start()
    now, linear.forced = time.time, (500, {}, b"")
    monkeypatch.setattr(time, "time", lambda: now() + 600)
    cli.start("second")
    assert own.get(entry.id).text == entry.text
