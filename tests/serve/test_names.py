"""No name that a token is shown comes from words outside its scope."""

import re

import pytest
from servers import in_thread
from support import read

from memskill import Vault

HERS = "Zanzibar divorce: ask the lawyer about the mortgage"


def session(call):
    """Saves, reads, changes and refusals, with what differs from run to run taken out."""
    said = []

    def do(name, **arguments):
        said.append(call.answer(name, **arguments)[0])
        return said[-1]

    def save(text, **arguments):
        return re.search(r"\((\w{8})\)", do("remember", text=text, **arguments))[1]

    ids = [save("Refinance the mortgage in May"), save("Meet on Fridays", type="fact")]
    ids += [save("Book the flight", category="zanzibar-divorce"), save("Mortgage rates rose again")]
    do("revise", action="link", id=ids[1], other=ids[2], note="the same trip")
    for each in ids:
        do("read", id=each)
    do("remember", text="The lawyer wants a deposit", propose=True)
    do("inbox")
    do("revise", action="move", id=ids[0], type="fact")
    do("revise", action="forget", id=ids[1])
    do("upkeep", action="undo")
    do("upkeep", action="log")
    return re.sub(r"\b[a-z](?=[a-z]*\d)[a-z0-9]{7}\b|\d{4}-\d\d-\d\dT\S+", "*", "\n".join(said))


@pytest.mark.parametrize("scope", ["u:bob", ""])
def test_a_token_is_told_the_same_whatever_another_scope_holds(tmp_path, monkeypatch, scope):
    numbers = iter(range(10**6, 10**7))
    monkeypatch.setattr("memskill.ids.new_id", lambda start="b": f"{start[:1]}{next(numbers)}")
    told = []
    for has_alice in (False, True):
        vault = Vault.init(tmp_path / f"vault{has_alice}", policy="auto", model=False)
        with in_thread(vault.path) as served:
            if has_alice:
                served.caller("alice", "u:alice").save(HERS)
                vault.remember("Meet on Fridays", type="fact", namespace="u:alice")
            told.append(session(served.caller("bob", scope)))
    assert told[0] == told[1]
    assert "to knowledge-base/mortgage.md" in told[1]
    assert "to knowledge-base/zanzibar-divorce.md" in told[1]


def test_a_category_that_already_mixes_scopes_is_named_only_to_those_who_see_its_words(vault):
    hers = vault.remember(HERS, namespace="u:alice").entry
    his = vault.remember("Refinance the mortgage in May", namespace="u:bob").entry
    note = vault.remember("Banks shut early", type="fact", namespace="u:bob").entry
    vault.link(note.id, his.id, note="before that")
    assert his.path == hers.path == "knowledge-base/zanzibar-divorce.md"
    with in_thread(vault.path) as served:
        bob = served.caller("bob", "u:bob")
        said = [bob("read", id=his.id), bob("read", id=note.id), bob("remember", text=his.text)]
        said += [bob("remember", text="Refinance the mortgage with another bank in June")]
        said += [bob("revise", action="edit", id=his.id, title="Refinancing")]
        said += [bob("remember", text="Wait a year", supersedes=his.id, propose=True), bob("inbox")]
        said += [bob("revise", action="move", id=his.id, category="workflow"), bob("upkeep", action="undo")]
        said += [bob("search", query="mortgage"), bob("recall", query="refinance the mortgage")]
        said += [bob("revise", action="forget", id=his.id), bob("upkeep", action="log")]
        assert not re.search("(?i)zanzibar|divorce|lawyer", "\n".join(said))
        assert "another bank" not in read(vault.path / hers.path)
        for call in (served.caller("alice", "u:alice"), served.caller("ops")):
            assert f"path: {hers.path}" in call("read", id=hers.id)


def test_a_tokens_own_categories_and_the_shared_ones_still_draw_its_entries(vault):
    shared = vault.remember("Water the tulips weekly", category="garden").entry
    with in_thread(vault.path) as served:
        bob = served.caller("bob", "u:bob")
        assert vault.get(bob.save("Tulips want cold")).path == shared.path
        first, second = bob.save("Violins need rosin"), bob.save("Buy darker rosin")
        assert vault.get(first).path == vault.get(second).path
