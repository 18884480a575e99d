"""An action applies to what was shown, once, and can be taken back."""

import pytest
from browsing import button, click, come_back, heading, press, toast
from playwright.sync_api import expect
from support import titles, write

from memskill import Vault

WORDS = ["amber", "birch", "cedar", "dune"]


@pytest.fixture
def proposed(vault):
    return [vault.remember(f"{word}base {word}queue", title=word, propose=True).proposal for word in WORDS]


def click_twice(page, target, *, after):
    """The second click comes as soon as something else is under the pointer, as a slow double-click's would."""
    box = target.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    # With the clock held, a busy machine cannot stretch the pause into one between two separate clicks.
    page.evaluate("Object.defineProperty(Event.prototype, 'timeStamp', { get: () => 0, configurable: true })")
    page.mouse.click(x, y)
    after()
    assert page.evaluate("([x, y]) => Boolean(document.elementFromPoint(x, y).closest('button'))", [x, y])
    page.mouse.click(x, y)


@pytest.mark.parametrize("answer", ["Approve", "Reject"])
def test_a_double_click_answers_one_proposal(vault, proposed, visit, answer):
    page = visit("#/inbox")
    click_twice(page, button(page, answer), after=lambda: heading(page, "birch"))
    toast(page, "amber")
    heading(page, "birch")
    assert titles(vault.inbox.waiting()) == WORDS[1:]
    press(page, "u")
    heading(page, "amber")
    assert (titles(vault.inbox.waiting()), vault.entries()) == (WORDS, [])


def test_a_double_click_forgets_one_entry_and_a_newer_text_is_not_forgotten(vault, visit):
    first, _ = (vault.remember(f"{word}base", title=word).entry for word in WORDS[:2])
    page = visit("#/entries")
    heading(page, "birch")
    click_twice(page, button(page, "Forget"), after=lambda: heading(page, "amber"))
    expect(page.locator(".version")).to_have_count(1)
    vault.edit(first.id, text="Newer words")
    press(page, "Shift+F")
    toast(page, "has changed since you read it")
    expect(page.locator(".markdown")).to_have_text("Newer words")
    assert titles(vault.entries()) == ["amber"]


def test_a_proposal_that_was_reworded_is_shown_before_it_is_approved(vault, proposed, visit):
    page = visit("#/inbox")
    heading(page, "amber")
    vault.inbox.reword(proposed[0], text="Words that were not shown")
    press(page, "a")
    toast(page, "has changed since you read it")
    expect(page.locator(".row")).to_have_count(4)
    assert vault.entries() == []
    press(page, "k")
    expect(page.locator(".diff")).to_have_text("Words that were not shown")


def test_a_batch_is_answered_and_taken_back_from_the_keyboard(vault, proposed, visit):
    page = visit("#/inbox")
    heading(page, "amber")
    press(page, "x", "j", "x", "Shift+R")
    toast(page, "Rejected 2 proposals")
    press(page, "Shift+X")
    expect(page.locator(".all .diff")).to_have_text(["birchbase birchqueue", "dunebase dunequeue"])
    press(page, "Shift+A")
    toast(page, "Approved 2 proposals")
    assert sorted(titles(vault.entries())) == ["birch", "dune"]
    press(page, "u")
    expect(page.locator(".row strong")).to_have_text(["birch", "dune"])
    assert vault.entries() == []
    page.get_by_role("link", name="What you answered").click()
    button(page.locator("li", has_text="cedar"), "Take it back").click()
    expect(page.locator(".weighed strong")).to_have_text(["amber"])
    assert titles(vault.inbox.waiting()) == WORDS[1:]


def test_undo_waits_for_the_answer_that_is_on_its_way(vault, proposed, visit):
    page = visit("#/inbox")
    heading(page, "amber")
    press(page, "a")
    toast(page, "Saved")
    press(page, "r", "u")
    toast(page, "“birch” is back")
    assert (titles(vault.entries()), titles(vault.inbox.waiting())) == (["amber"], WORDS[1:])


def test_ignoring_keeps_the_place_and_is_taken_back(project, visit):
    notes = "".join(f"## Note {n}\n**Context:** topic{n}\n**Related:** [[nowhere{n}]]\n\n" for n in range(10, 35))
    write(project / "knowledge-base/notes.md", notes)
    vault, page = Vault.init(project, model=False), visit("#/health")
    page.get_by_role("button", name="safe fix").click()
    toast(page, "Fixed")
    expect(page.get_by_role("button", name="safe fix")).to_have_count(0)
    click(page, button(page, "Show more"))
    rows = page.locator(".findings:not(.checks) > li")
    expect(rows).to_have_count(20)
    rows.nth(15).evaluate("row => row.scrollIntoView({ block: 'center' })")
    ignored, place = rows.nth(15).locator("p").first.inner_text(), page.locator(".view").evaluate("v => v.scrollTop")
    click_twice(page, button(rows.nth(15), "Ignore"), after=lambda: expect(button(page, "1 ignored")).to_be_visible())
    expect(rows).to_have_count(20)
    assert abs(page.locator(".view").evaluate("v => v.scrollTop") - place) < 20 < place
    assert vault.upkeep.lint().ignored == 1
    press(page, "u")
    toast(page, "Reported again")
    assert (vault.upkeep.lint().ignored, vault.log()[0].op) == (0, "lint")
    press(page, "u")
    button(page, "1 ignored").click()
    expect(rows.locator("> div > p")).to_have_text([ignored])
    button(page, "Report it again").click()
    expect(button(page, "1 ignored")).to_have_count(0)


def test_the_lists_follow_the_terminal_when_the_window_comes_back(vault, visit):
    entry = vault.remember("Retry twice", title="Retries").entry
    page = visit("#/entries")
    heading(page, "Retries")
    vault.edit(entry.id, title="Attempts")
    come_back(page)
    expect(page.locator(".row strong")).to_have_text(["Attempts"])
    heading(page, "Attempts")
