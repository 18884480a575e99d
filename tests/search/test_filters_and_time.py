"""Pools, tags, types, scopes and time, and why a named entry is missing."""

from datetime import UTC, datetime

import pytest
from support import ask, hook, run, titles, write


def test_pools_types_and_tags(vault):
    vault.remember("Deploy with helm", title="Lesson", tags=["ops", "Helm"])
    vault.remember("Deploy on Mondays", title="Decision", type="decision", tags=["ops"])
    assert titles(vault.search("deploy", pool="procedure")) == ["Lesson"]
    assert titles(vault.search("deploy", type=["decision", "fact"])) == ["Decision"]
    assert titles(vault.search("deploy", tags=["OPS", "helm"])) == ["Lesson"]
    assert titles(vault.recall("deploy on Mondays with helm", pool="note").hits) == ["Decision"]


@pytest.mark.parametrize("fixture", ["vault", "hybrid"])
def test_a_filter_applies_before_the_cut(request, fixture):
    vault = request.getfixturevalue(fixture)
    write(vault.path / "knowledge-base/many.md", "".join(f"## Deploy helm {n}\nDeploy helm\n\n" for n in range(150)))
    vault.remember("A long aside on gardens, tulips and rain, which mentions how to deploy just once", type="fact")
    vault.reindex()
    assert [hit.entry.type for hit in vault.search("deploy helm", limit=1, type="fact")] == ["fact"]


def test_a_scope_sees_all_beneath_it_and_nothing_beside_it(vault):
    for namespace in ("u:al", "u:al/a:bot", "u:al/a:bot/r:1", "u:al/a:bots", "u:alice", "u:a_", "u:AL", ""):
        vault.remember(f"Deploy with helm for {namespace}", title=namespace or "everyone", namespace=namespace)

    def seen(namespace):
        found = set(titles(vault.search("deploy", namespace=namespace)))
        assert set(titles(vault.recall("deploy with helm", namespace=namespace).hits)) <= found
        return found - {"everyone"}

    assert seen("u:al") == {"u:al", "u:al/a:bot", "u:al/a:bot/r:1", "u:al/a:bots"}
    assert seen("u:al/a:bot") == {"u:al/a:bot", "u:al/a:bot/r:1"}
    assert seen(["u:a_", "u:alice"]) == {"u:a_", "u:alice"}
    assert titles(vault.search("deploy", namespace="default")) == ["everyone"]
    assert len(seen(None)) == 7
    assert len(ask("search", "deploy", "--namespace", "u:al/a:bot/r:1")["hits"]) == 2


def test_neither_a_link_nor_a_successor_leads_out_of_a_scope(vault):
    mine = vault.remember("Deploy with helm", namespace="u:al").entry
    theirs = vault.remember("Tulips", namespace="u:alice").entry
    vault.link(mine.id, theirs.id)
    assert titles(vault.recall("deploy helm", namespace="u:al").hits) == ["Deploy with helm"]
    vault.remember("Roses", namespace="u:alice", supersedes=mine.id)
    assert vault.search("deploy helm", namespace="u:al") == []


def test_validity_is_half_open(vault):
    vault.remember("The freeze is on", valid_from="2020-03-01", valid_to="2020-04-01T12:00+02:00")
    times = ["2020-02-29T23:59:59Z", "2020-03-01", "2020-04-01T09:59:59.999Z", "2020-04-01T10:00Z", None]
    assert [len(vault.search("freeze", at=at)) for at in times] == [0, 1, 1, 0, 0]
    assert ask("search", "freeze", "--all")["hits"][0]["warnings"][0]["code"] == "not-valid"


def test_what_has_expired_or_not_begun_is_not_recalled(vault):
    vault.remember("Tulips are on sale", expires="2020-01-01")
    vault.remember("Tulips are banned", valid_from="2999-01-01")
    run("remember", "Tulips are in the lobby", "--expires", "30d")
    assert titles(vault.search("tulips")) == ["Tulips are in the lobby"]
    assert titles(vault.search("tulips", at="2999-06-01")) == ["Tulips are banned"]
    assert len(vault.entries()) == 3


def test_a_query_that_matches_a_superseded_entry_gets_its_successor(vault):
    before = datetime.now(UTC)
    npm = vault.remember("We use npm", type="fact").entry
    during = datetime.now(UTC)
    yarn = vault.remember("We moved to yarn", type="fact", supersedes=npm.id).entry
    vault.remember("Now it is bun", type="fact", supersedes=yarn.id)
    assert titles(vault.search("npm yarn")) == ["Now it is bun"]
    recalled = hook("do we use npm?")
    assert "Now it is bun" in recalled
    assert "We use npm" not in recalled
    assert titles(vault.search("npm", at=during)) == ["We use npm"]
    assert vault.search("bun", at=during) == vault.search("npm", at=before.replace(year=2020, day=1)) == []


def test_a_forgotten_link_in_a_chain_does_not_break_it(vault):
    first = vault.remember("We use npm", type="fact").entry
    second = vault.remember("We moved to yarn", type="fact", supersedes=first.id).entry
    vault.remember("Now it is bun", type="fact", supersedes=second.id)
    vault.forget(second.id)
    assert titles(vault.search("npm")) == ["Now it is bun"]


def test_an_entry_that_another_tool_marked_superseded_is_hidden(vault):
    write(vault.path / "JOURNAL.md", "## 2026-01-01 — Cache in JSON\n\n- **status:** superseded\n\nFiles.\n")
    assert vault.search("cache json") == []


def test_context_helps_to_find_an_entry_and_is_never_returned(vault):
    saved = vault.remember("Twenty at most", title="Limit", context="zeppelin hangar capacity", type="fact")
    hit = vault.search("zeppelin hangar")[0]
    shown = [saved, hit.entry, vault.get(saved.entry.id), vault.entries(), vault.recall("zeppelin hangar").text]
    assert hit.entry.title == "Limit"
    assert "capacity" not in str([*shown, ask("search", "zeppelin"), run("show", saved.entry.id).stdout])
    vault.edit(hit.entry, text="Thirty at most")
    assert len(vault.search("zeppelin")) == 1


def test_explain_says_why_a_hit_ranked_and_why_a_named_entry_did_not(vault):
    best = vault.remember("Deploy the shop with helm", type="fact").entry
    weak = vault.remember("A long aside on gardens and rain that says deploy once", type="fact").entry
    unrelated = vault.remember("Tulips", type="fact").entry
    old = vault.remember("Deploy by hand", type="fact").entry
    vault.remember("Ask first", type="decision", supersedes=old.id)

    def named(entry, *options):
        return ask("search", "deploy the shop with helm", "--limit", 1, "--entry", entry.id, *options)

    explained = named(best)["hits"][0]["explain"]
    assert (explained["recalled"], explained["terms"]) == (True, ["deploi", "shop", "helm"])
    assert explained["parts"]["words"] > explained["parts"]["floor"]
    assert named(best)["named"]["rank"] == 1
    assert "beyond the limit of 1" in named(weak)["named"]["reason"]
    assert "below the floor" in named(weak)["named"]["explain"]["verdict"]
    assert "shares no word" in named(unrelated)["named"]["reason"]
    assert "superseded by" in named(old)["named"]["reason"]
    assert "filters leave it out" in named(best, "--type", "lesson")["named"]["reason"]
