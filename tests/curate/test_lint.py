"""Each check of lint finds its fault, and its fix is one change that can be undone."""

import json
from datetime import date, timedelta

import pytest
from support import at_terminal, read, run, snapshot, write

from memskill import Vault


@pytest.fixture
def found(cli):
    def call(check, status=0):
        return cli("lint", "--check", check, "--limit", "0", status=status)["findings"]

    return call


def test_a_vault_that_memskill_wrote_is_clean(vault, cli):
    vault.remember("Install with pnpm", type="preference")
    vault.remember("We chose SQLite for the cache", type="decision")
    vault.remember("Pass --layout to keep the columns", skill="pdf")
    assert cli("lint")["findings"] == []


def test_the_three_broken_links_of_a_real_workspace_are_mended(unpacked, cli, found, monkeypatch):
    monkeypatch.chdir(folder := unpacked("mem-skill-1.2"))
    before = snapshot(folder)
    assert [each["severity"] for each in found("broken-link", status=1)] == ["error"] * 3
    assert len(cli("lint", "--fix", "--dry-run")["fixed"]) == 3
    assert snapshot(folder) == before
    change = cli("lint", "--fix")["change"]
    assert found("broken-link") == []
    assert b"".join(snapshot(folder).values()).count(b"Backfilling]]") == 0
    cli("undo", change)
    assert snapshot(folder) == before


def test_the_report_on_real_notes_is_short(unpacked):
    folder = unpacked("til")
    Vault.init(folder, adopt=True, model=False)
    lines = run("lint", cwd=folder, status=1).stdout.splitlines()
    assert len(lines) < 80
    assert lines[0].startswith("secret: ")
    assert any(line.startswith("missing-link: 5 of ") for line in lines)


@pytest.mark.parametrize(
    ("first", "second", "check"),
    [
        (
            "Never force-push to the release branch.",
            "Force-push to the release branch after a squash.",
            "contradiction",
        ),
        ("The upload timeout is 30 seconds.", "The upload timeout is 5 minutes.", "contradiction"),
        ("Install dependencies with pnpm.", "Install dependencies with yarn.", "contradiction"),
        ("Run the migrations before the deploy.", "Run the migrations after the deploy.", "contradiction"),
        ("Pin the lockfile in CI builds.", "In CI builds, always pin the lockfile.", "duplicate"),
        ("Staging runs 2 billing replicas.", "Production runs 8 billing replicas.", None),
    ],
)
def test_close_entries_are_quoted_side_by_side(vault, lessons, cli, first, second, check):
    lessons(("First", first, 2), ("Second", second, 1))
    pairs = [each for each in cli("lint")["findings"] if each["quotes"]]
    assert [(each["check"], each["quotes"]) for each in pairs] == ([(check, [second, first])] if check else [])


def test_a_duplicate_in_other_words_is_found_by_its_meaning(hybrid, lessons, found):
    lessons(
        ("Secrets in git", "Never commit passwords or API keys to the git repository."),
        ("Secrets in the repo", "Never check passwords and API tokens into the git repo."),
    )
    assert [each["message"].endswith("the same meaning.") for each in found("duplicate")] == [True]


def test_a_person_goes_through_the_findings_and_makes_one_change(vault, lessons, found):
    lessons(
        ("Old timeout", "The upload timeout is 30 seconds.", 2),
        ("New timeout", "The upload timeout is 90 seconds.", 1),
        ("Exporter", "Restart the exporter by hand.", 400),
        ("Fonts", "Subset the fonts for print.", 300),
    )
    changes = len(vault.log())
    said = at_terminal("lint", "-i", "--check", "contradiction", "--check", "stale", typed="1\n2\ni\n")
    assert "“The upload timeout is 90 seconds.”" in next(line for line in said.splitlines() if "is 30 seconds" in line)
    statuses = {each.title: each.status for each in vault.entries()}
    assert statuses == {"Old timeout": "superseded", "New timeout": "active", "Exporter": "archived", "Fonts": "active"}
    assert [change.op for change in vault.log()[:-changes]] == ["lint", "external"]
    assert "1 finding ignored" in run("lint").stdout


def test_time_shows_in_stale_entries_reviews_and_relative_dates(vault, lessons, cli, found):
    lessons(
        ("Old", "Restart the exporter by hand.", 200),
        ("Due", "Subset the fonts for print.", 0, "review_after: 2020-01-01"),
        ("Vague", "The freeze began yesterday, see `git log --since yesterday`.", 10),
    )
    for check, title in {"stale": "Old", "review": "Due", "relative-date": "Vague"}.items():
        [finding] = found(check)
        assert finding["message"].startswith(f'"{title}"')
        cli("lint", "--fix", finding["id"])
        assert found(check) == []
    assert f"began on {date.today() - timedelta(11)}, see `git log --since yesterday`" in read("knowledge-base/ops.md")


def test_lists_are_mended_to_match_the_files(vault, lessons, cli, found):
    vault.remember("Subset the fonts for print", category="print")
    vault.remember("Install with pnpm", type="preference")
    index = json.loads(read("knowledge-base/_index.json"))
    index["categories"][-1]["count"] = 7
    index["categories"].append({"id": "ghost", "file": "ghost.md", "keywords": [], "count": 1})
    write("knowledge-base/_index.json", json.dumps(index))
    lessons(("Exporter", "Restart the exporter by hand."))
    write("memory/unlisted.md", "---\nname: Unlisted\ndescription: A note\ntype: user\n---\nWorks nights.\n")
    assert (len(found("index")), len(found("orphan")), len(found("thin-category"))) == (2, 3, 2)
    cli("lint", "--fix")
    index = json.loads(read("knowledge-base/_index.json"))
    assert {row["id"]: row["count"] for row in index["categories"] if row["count"]} == {"print": 1, "ops": 1}
    assert (index["totalEntries"], found("index"), found("orphan")) == (2, [], [])
    assert "(unlisted.md)" in read("memory/MEMORY.md")


def test_secrets_and_conflicts_are_errors_and_a_secret_is_not_repeated(vault, lessons, cli):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    lessons(("Bot", f"The bot signs in with {token}"))
    write("knowledge-base/merged.md", "<<<<<<< HEAD\n## A\n- one\n=======\n## B\n- two\n>>>>>>> main\n")
    write("knowledge-base/ops (conflicted copy 2026-05-02).md", "## Copy\n- three\n")
    write("log.sync-conflict-20260502-101500-ABCDEFG.md", "x")
    answer = cli("lint", status=1)
    assert [each["check"] for each in answer["findings"] if each["severity"] == "error"] == [
        "secret",
        *["conflict"] * 3,
    ]
    assert token not in json.dumps(answer)


def test_links_that_are_bare_missing_or_misspelt(vault, cli, found):
    head = "---\nname: {0}\ndescription: About {0}\ntype: project\n---\n"
    write("memory/ledger.md", head.format("ledger") + "It holds the accounts.\n")
    write("memory/billing.md", head.format("billing") + "See [[ledgerr]].\n\n## Connections\n- [[ledger]]\n")
    assert len(found("bare-link")) == 1
    [broken] = found("broken-link")
    assert [fix["safe"] for fix in broken["fixes"]] == [False]
    cli("lint", "--fix")
    assert "[[ledgerr]]" in read("memory/billing.md")
    assert cli("lint", "--fix", f"{broken['id']}:5", status=2)["error"]["message"].startswith("Nothing was changed")
    cli("lint", "--fix", broken["id"])
    assert "See [[ledger]]." in read("memory/billing.md")


def test_entries_on_one_subject_can_be_linked(vault, lessons, cli, found):
    lessons(
        ("Kafka consumer lag", "Watch Kafka consumer lag per partition in Grafana."),
        ("Kafka consumer lag alerts", "Kafka consumer lag per partition pages the platform rota."),
    )
    cli("lint", "--fix", found("missing-link")[0]["id"])
    assert [len(each.links) for each in vault.entries()] == [1, 1]


def test_a_decision_added_by_hand_shows_as_drift(vault, cli, found):
    vault.remember("We chose SQLite for the cache", type="decision")
    write("JOURNAL.md", read("JOURNAL.md") + "\n## 2020-05-02 — Chose Go\n\n- **type:** decision\n\nIt is quick.\n")
    cli("lint", "--fix", found("current-state")[0]["id"])
    assert "→ 2020-05-02 *Chose Go*" in read("JOURNAL.md")
    assert found("current-state") == []
