"""A chain of superseded entries stays whole."""

import pytest
from support import ask, ask_as_user, write


def test_forgetting_a_successor_lets_the_old_entry_hold_again(vault):
    old = vault.remember("Retry uploads three times").entry
    new = vault.remember("Retry uploads five times", supersedes=old.id).entry
    assert [warning.code for warning in vault.forget(new.id).warnings] == ["holds-again"]
    assert vault.get(old.id) == old
    assert "three times" in vault.recall("retry uploads").text
    vault.undo()
    assert vault.get(old.id).superseded_by == new.id


def test_an_entry_that_had_ended_by_itself_stays_ended(vault):
    old = vault.remember("The freeze is on", valid_to="2020-01-01").entry
    vault.forget(vault.remember("The freeze is over", supersedes=old.id).entry.id)
    assert vault.get(old.id) == old


@pytest.mark.parametrize("purge", [[], ["--purge"]])
def test_no_id_is_left_that_leads_nowhere(vault, purge):
    first = vault.remember("Deploy with ansible").entry
    second = vault.remember("Deploy with helm", supersedes=first.id).entry
    third = vault.remember("Deploy with flux", supersedes=second.id).entry
    ask_as_user("forget", second.id, *purge)
    assert (vault.get(first.id).superseded_by, vault.get(third.id).supersedes) == (third.id, (first.id,))
    ask_as_user("forget", third.id, *purge)
    assert (vault.get(first.id).status, vault.get(first.id).superseded_by) == ("active", "")


@pytest.mark.parametrize("kind", ["lesson", "fact", "decision"])
def test_a_successor_is_found_as_the_old_entry_was(vault, kind):
    write(vault.path / "retry.py", "MOST = 3\n")
    given = {"tags": ["network"], "context": "flaky zeppelin", "files": ["retry.py"], "sensitivity": "internal"}
    old = vault.remember("Try three times", type=kind, **given).entry
    new = vault.remember("Try five times", supersedes=old.id).entry
    assert (new.tags, new.files, new.sensitivity, len(new.anchors)) == (("network",), ("retry.py",), "internal", 1)
    assert {hit["id"] for hit in ask("search", "zeppelin", "--all")["hits"]} == {old.id, new.id}
    assert vault.remember("Try six times", supersedes=new.id, tags=["http"]).entry.tags == ("http",)
