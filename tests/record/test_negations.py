"""A name, a title or a keyword that is made from a text never says the opposite of it."""

import pytest
from support import write

from memskill import Turn, ids


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Don't touch setup.cfg", "dont-touch-setup-cfg"),
        ("DON’T touch setup.cfg", "dont-touch-setup-cfg"),
        ("We canʼt use Redis", "we-cant-use-redis"),
        ("Staging won't scale", "staging-wont-scale"),
        ("Ann's laptop isn't backed up", "ann-laptop-isnt-backed-up"),
        ("Do not touch setup.cfg", "do-not-touch-setup-cfg"),
        (
            "Running database migrations against the production cluster isn't allowed",
            "running-database-migrations-against-the-production-cluster-isnt-allowed",
        ),
    ],
)
def test_a_notes_name_keeps_its_negation(vault, text, name):
    assert vault.remember(text, type="preference").entry.path == f"memory/{name}.md"


@pytest.mark.parametrize(
    ("text", "category", "tags"),
    [
        ("Don't touch setup.cfg", "dont-touch-setup-cfg", ("dont", "touch", "setup.cfg")),
        ("Never water tulips", "never-water-tulips", ("never", "water", "tulips")),
        ("Use pnpm, not yarn", "pnpm-not-yarn", ("pnpm", "not", "yarn")),
        ("Water tulips", "water-tulips", ("water", "tulips")),
    ],
)
def test_a_new_category_and_default_keywords_keep_it(vault, text, category, tags):
    entry = vault.remember(text).entry
    assert (entry.category, entry.tags) == (category, tags)


def test_a_negation_alone_draws_nothing_into_a_category(vault):
    vault.remember("Never water tulips")
    assert vault.remember("Never feed geese").entry.category == "never-feed-geese"


def test_a_title_that_is_cut_short_keeps_it_and_follows_an_edit(vault):
    start = "Committing generated protocol buffers directly to the payments repository by hand is"
    entry = vault.remember(f"{start} never allowed here.", type="preference").entry
    assert entry.title == "Committing generated protocol buffers directly to the payments… never allowed"
    assert entry.path.endswith("-never-allowed.md")
    assert vault.edit(entry.id, text="Commit them").entry.title == "Commit them"


def test_existing_files_keep_their_names_links_and_default_keywords(vault):
    write(vault.path / "memory/do-touch-setup-cfg.md", "# Don't touch setup.cfg\n\nIt is generated.\n")
    (old,) = vault.entries()
    vault.remember("See [[do-touch-setup-cfg]]", type="fact")
    assert vault.edit(old.id, text="It is made by the build.").entry.path == "memory/do-touch-setup-cfg.md"
    lesson = vault.remember("Don't water tulips", tags=["water", "tulips"]).entry
    assert vault.edit(lesson.id, text="Don't feed geese").entry.tags == ("dont", "feed", "geese")


def test_a_conversation_is_found_again_under_its_name(vault, home):
    vault.add_turns("don't ship", [Turn(id="1", speaker="ann", text="Hello")])
    (log,) = home.rglob("*.memskill-turns.md")
    assert log.name == "do-ship-" + ids.checksum(" don't ship") + ".memskill-turns.md"
