"""Merging versions of files. Every case is run with each side as ours."""

import json

import pytest

from memskill.formats.memory_file import MemoryFile
from memskill.merge import trees

TOPIC = "knowledge-base/pets.md"


def entry(name, text="", *, day=1, title="", more="", extra=""):
    comment = f"<!-- memskill id: {name}; confidence: probable; created: 2026-01-{day:02}T00:00:00Z{more} -->"
    return f"## {title or name}\n{comment}\n**Date:** 2026-01-{day:02}\n**Best Practice:**\n- {text or name}\n{extra}"


def merged(*sides):
    base, ours, theirs = (
        {path: text if isinstance(text, bytes) else text.encode() for path, text in side.items()}
        if isinstance(side, dict)
        else {TOPIC: "\n".join(side).encode()}
        for side in sides
    )
    result = trees.merge(base, ours, theirs, log="log.md")
    assert result == trees.merge(base, theirs, ours, log="log.md")
    return result


def entries(*sides, path=TOPIC):
    return MemoryFile(path, merged(*sides)[path]).entries


def test_additions_take_turns_by_age_and_keep_every_byte():
    head, a, b, c, d = "# Pets\n", entry("a"), entry("b", day=2), entry("c", day=3), entry("d", day=4)
    assert merged([head, a], [head, a, b, d], [head, a, c]) == {TOPIC: "\n".join([head, a, b, c, d]).encode()}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_encoding_and_line_ends_stay(encoding):
    def file(*parts):
        return {TOPIC: "\n".join(parts).replace("\n", "\r\n").encode(encoding)}

    a, b, c = entry("a", "é"), entry("b", day=2), entry("c", day=3)
    assert merged(file(a), file(a, b), file(a, c)) == file(a, b, c)


def test_text_between_entries_merges_too():
    a, b = entry("a"), entry("b", day=2)
    found = merged(["# Pets\n", a], ["# Pets\n\nOurs\n", a, "<!-- note -->\n"], ["# Pets\n\nTheirs\n", a, b])
    assert all(part in found[TOPIC].decode() for part in ("Ours", "Theirs", "<!-- note -->", b))


def test_of_two_edits_the_better_attested_wins_and_the_other_is_kept():
    confirmed = entry("a", "first").replace("probable", "confirmed")
    winner, loser = entries([entry("a")], [confirmed], [entry("a", "second", more="; updated: 2027-01-01")])
    assert (winner.id, winner.text, winner.status) == ("a", "first", "active")
    assert (loser.conflict_with, loser.text, loser.status) == ("a", "second", "conflict")


def test_edits_of_different_fields_combine_without_confirming_unseen_words():
    ours = entry("a", extra="**Keywords:** cats\n").replace("probable", "confirmed")
    [found] = entries([entry("a")], [ours], [entry("a", "new words")])
    assert (found.text, found.tags, found.confidence) == ("new words", ("cats",), "probable")


def test_what_was_added_to_an_entry_by_hand_is_never_dropped():
    by_hand = [entry("a", extra=f"<!-- {word} -->\n**Keywords:** {word}\n") for word in ("mine", "yours")]
    assert all(
        f"<!-- {word} -->" in merged([entry("a")], *([e] for e in by_hand))[TOPIC].decode()
        for word in ("mine", "yours")
    )


def test_an_edit_beats_a_forget_and_a_new_link_does_not():
    a, b = entry("a"), entry("b", day=2)
    assert [each.text for each in entries([a, b], [b], [entry("a", "edited"), b])] == ["edited", "b"]
    linked = [entry("a", extra="**Related:** [[pets#c]]\n"), b, entry("c", day=3, extra="**Related:** [[pets#a]]\n")]
    assert [(each.id, each.links) for each in entries([a, b], [b], linked)] == [("b", ()), ("c", ())]


def test_an_edit_and_a_link_follow_an_entry_that_moved():
    other, linking = "knowledge-base/zoo.md", entry("c", day=3, extra="**Related:** [[pets#a]]\n")
    found = merged([entry("a")], {other: entry("a")}, [entry("a", "edited"), linking])
    assert found == {other: entry("a", "edited").encode(), TOPIC: linking.replace("pets#", "zoo#").encode()}


def test_two_notes_under_one_name_both_stay_and_are_listed():
    def side(name, day):
        note = (
            f"---\nname: cat\ntitle: Cat\nmemskill:\n  id: {name}\n  created: 2026-01-0{day}T00:00:00Z\n---\n\n{name}\n"
        )
        return {"memory/cat.md": note, "memory/MEMORY.md": f"- [Cat](cat.md) — {name}\n"}

    found = merged({}, side("old", 1), side("new", 2))
    assert sorted(found) == ["memory/MEMORY.md", "memory/cat-new.md", "memory/cat.md"]
    assert found["memory/MEMORY.md"].decode() == "- [Cat](cat.md) — old\n- [Cat](cat-new.md) — new\n"


def test_copies_of_one_vault_join_without_repeats():
    plain = "## Cats\n- They purr\n"
    assert [each.title for each in entries({}, [plain, entry("b")], [plain, entry("c", day=2)])] == ["Cats", "b", "c"]


def test_conflict_markers_on_either_side_become_two_versions():
    marked = entry("a", "X").replace("- X\n", "<<<<<<< HEAD\n- one\n||||||| base\n- a\n=======\n- two\n>>>>>>> other\n")
    found = entries([entry("a")], [entry("a")], [marked])
    assert [(each.text, each.status) for each in found] == [("two", "active"), ("one", "conflict")]


def test_the_log_has_both_sides_by_day_and_loses_what_one_side_removed():
    one, two, three, four = (f"## [2026-01-0{n}] write | {n}\n" for n in range(1, 5))
    found = merged({"log.md": "# Log\n" + one}, {"log.md": "# Log\n" + one + two + four}, {"log.md": "# Log\n" + three})
    assert found["log.md"].decode() == "# Log\n" + two + three + four


def test_an_index_is_counted_again_and_keeps_unknown_keys_and_its_layout():
    def side(names, words, **more):
        row = {"id": "pets", "file": "pets.md", "keywords": words, "count": len(names)}
        listing = json.dumps({"totalEntries": len(names), "categories": [row], **more}, indent=4) + "\n"
        return {"knowledge-base/_index.json": listing, TOPIC: "\n".join(map(entry, names))}

    found = merged(side("a", ["x"]), side("ab", ["x", "y"], mine=1), side("ac", ["x"]))
    assert found["knowledge-base/_index.json"].decode() == side("abc", ["x", "y"], mine=1)["knowledge-base/_index.json"]


def test_current_state_counts_the_month_files_and_keeps_a_line_in_the_users_words():
    def side(count, bullets, *titles):
        head = (
            f"# J\n\n## Current state\n\n<!-- current-state: 2026-01-09; decisions: {count} -->\n\n{bullets}\n\n---\n"
        )
        body = [f"## 2026-01-0{n} — {t}\n<!-- memskill id: {t} -->\n\n- **type:** decision\n\n{t}\n" for n, t in titles]
        return {"JOURNAL.md": "\n".join([head, *body])}

    own, b, c = "- We like cats", "- b → 2026-01-02 *b*", "- c → 2026-01-03 *c*"
    found = merged(side(5, own), side(6, f"{b}\n{own}", (2, "b")), side(6, f"{c}\n{own}", (3, "c")))
    assert found["JOURNAL.md"].decode() == side(7, f"{c}\n{b}\n{own}", (3, "c"), (2, "b"))["JOURNAL.md"]
