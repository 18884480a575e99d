"""A correction is never hidden behind what it corrects, by a read, a write or upkeep."""

import pytest
from conflicting import CONFLICTS
from support import ask, hook, write

from memskill.entry import Entry
from memskill.text import claims
from memskill.write import declined as declining
from memskill.write import intake

BEFORE, AFTER = CONFLICTS[0]


def by_hand(vault, *texts, day=1):
    for at, text in enumerate(texts, day):
        write(vault.path / f"memory/note-{at}.md", f"---\ncreated: 2024-03-{at:02}\n---\n# Note\n\n{text}\n")


def served(pack):
    return [hit.entry.text for hit in pack.hits]


def is_warned(hit):
    return any(warning.code == "may-disagree" for warning in hit.warnings)


@pytest.mark.parametrize(("old", "new"), CONFLICTS)
def test_every_part_treats_the_pair_alike(vault, old, new):
    first = vault.remember(old, type="fact")
    second = vault.remember(new, type="fact")
    assert second.outcome == "created"
    if second.entry.supersedes:
        # The user's own "don't" closes the old entry.
        assert served(vault.recall(old)) == [new]
        return
    assert [warning.code for warning in second.warnings] == ["may-replace"]
    for query in (old, new):
        pack = vault.recall(query)
        assert served(pack) == [new, old]
        assert all(map(is_warned, pack.hits))
    said = hook(old)
    assert 0 < said.index(f"[{second.entry.id}]") < said.index(f"[{first.entry.id}]")
    assert f"It may disagree with {second.entry.id} (newer)." in said
    assert [each["check"] for each in ask("lint", "--check", "contradiction")["findings"]] == ["contradiction"]
    assert ask("consolidate")["merged"] == []


def test_a_correction_comes_though_the_query_does_not_match_it(vault):
    by_hand(vault, "Background jobs run on Sidekiq.", "Background jobs run on Resque.")
    assert served(vault.recall("sidekiq")) == ["Background jobs run on Resque.", "Background jobs run on Sidekiq."]


def test_a_correction_is_not_cut_by_the_limit_of_three(vault):
    others = ["Sidekiq needs its own Redis.", "The Sidekiq dashboard is behind the VPN."]
    by_hand(vault, *others, "Background jobs run on Sidekiq.", "Background jobs run on Resque.")
    said = hook("sidekiq")
    assert all(text in said for text in others)
    assert 0 < said.index("run on Resque") < said.index("run on Sidekiq")


def test_several_corrections_come_newest_first(vault):
    texts = [f"Retry the webhook with {count} attempts." for count in (3, 4, 5, 6, 7)]
    by_hand(vault, *texts)
    assert served(vault.recall("webhook attempts")) == texts[::-1]
    assert texts[-1] in hook("retry the webhook with 3 attempts")


def test_no_budget_serves_the_old_entry_alone(vault):
    longer = f"{AFTER} The new schema is not read by the old code, and the release would fail halfway through."
    by_hand(vault, BEFORE, longer)
    found = {tuple(served(vault.recall(BEFORE, budget=budget))) for budget in range(40, 400, 5)}
    assert found == {(), (longer,), (longer, BEFORE)}


def test_a_conversation_gets_the_correction_of_what_it_has_in_view(vault):
    by_hand(vault, "Background jobs run on Sidekiq.")
    assert "Sidekiq" in hook("sidekiq")
    by_hand(vault, "Background jobs run on Resque.", day=2)
    said = hook("sidekiq")
    assert "run on Resque" in said
    assert "may disagree" in said
    assert "run on Sidekiq" not in said
    assert hook("sidekiq") == ""


def test_a_filter_holds_for_the_other_side_too(vault):
    vault.remember(BEFORE, type="fact")
    vault.remember(AFTER, type="note")
    assert served(vault.recall(BEFORE, type="fact")) == [BEFORE]


def test_a_personal_entry_gives_way_to_the_projects(vault):
    vault.remember(BEFORE, type="fact")
    ask("remember", AFTER, "--global")
    said = hook(AFTER)
    assert (BEFORE in said, AFTER in said, "may disagree" in said) == (True, False, False)


@pytest.mark.parametrize(("old", "new"), CONFLICTS)
def test_neither_a_known_nor_a_forgotten_entry_keeps_out_its_correction(vault, old, new):
    saved = vault.remember(old, type="fact")
    shelves = vault._access.library().shelves
    assert not intake.is_news(shelves, Entry(text=old))
    assert intake.is_news(shelves, Entry(text=new, created="2999-01-01T00:00:00Z"))
    vault.forget(saved.entry.id)
    declined = declining.Declined(shelves[0].place)
    assert (declined.why(Entry(text=old)), declined.why(Entry(text=new))) == ("forgotten", "")


def test_keys_are_those_that_earlier_versions_stored():
    texts = [BEFORE, "Don't stop using npm, nor yarn", "Nicht ohne Tests, except docs", "不要重试"]
    assert list(map(claims.key, texts)) == [
        "2d964f1f019389081ab79c4f4f632cf5",
        "7e010448c151f5b7e0153eba19ab1834",
        "79efed17721c8e4b2a81ee4d53490dd7",
        "e854662ba869b227c7f1086c3340a6dd",
    ]


def test_going_back_to_what_was_superseded_is_news_but_the_old_statement_is_not(vault):
    vault.remember(AFTER, supersedes=vault.remember(BEFORE).entry.id)
    said = [Entry(text=BEFORE, quote=BEFORE, created=f"{year}-01-01T00:00:00Z") for year in (2020, 2999)]
    assert [intake.is_news(vault._access.library().shelves, each) for each in said] == [False, True]


def test_an_announced_value_replaces_only_the_entry_on_its_own_subject(vault):
    old = vault.remember("The staging config lives in deploy/app.toml").entry
    assert vault.remember("The staging secret now lives in deploy/app.toml").entry.supersedes == ()
    assert vault.remember("The staging config now lives in etc/shop.yaml").entry.supersedes == (old.id,)


def test_saying_the_first_thing_again_makes_it_the_latest_word(vault):
    outcomes = [vault.remember(text, type="fact").outcome for text in (BEFORE, AFTER, BEFORE, BEFORE)]
    assert outcomes == ["created", "created", "created", "unchanged"]
    assert served(vault.recall("migrations deploy"))[:2] == [BEFORE, AFTER]
