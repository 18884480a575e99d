"""Typed text is never lost, and each form saves what it shows."""

from browsing import button, click, heading, press, toast
from playwright.sync_api import expect
from support import read, write

from memskill import Vault


def text(page):
    return page.get_by_label("Text, in Markdown")


def test_a_conflict_shows_every_change_and_outlasts_a_reload(vault, visit):
    entry = vault.remember("Retry twice", title="Retries", tags=["queues"]).entry
    page = visit("#/entries")
    button(page, "Edit").click()
    text(page).fill("Retry with backoff")
    vault.edit(entry.id, tags=["payments"])
    vault.remember("Never retry", supersedes=entry.id)
    press(page, "Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("It was superseded")
    page.reload()
    expect(page.locator(".theirs ins").first).to_have_text("tags: payments")
    expect(page.get_by_label("Tags")).to_have_value("payments")
    with page.expect_response("**/api/edit"):
        text(page).press("Control+Enter")
    assert vault.get(entry.id).text == "Retry twice"


def test_superseding_needs_a_change_and_takes_the_rest_from_the_newer_entry(vault, visit):
    entry = vault.remember("Retry twice", title="Retries").entry
    page = visit("#/entries")
    heading(page, "Retries")
    press(page, "s", "Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("says already")
    page.get_by_label("Title").fill("Attempts")
    vault.edit(entry.id, text="Retry five times")
    press(page, "Control+Enter")
    button(page, "Save over it").click()
    heading(page, "Attempts")
    assert [(each.text, each.status) for each in vault.entries()] == [
        ("Retry five times", "active"),
        ("Retry five times", "superseded"),
    ]
    expect(page.locator(".version strong")).to_have_text(["Saved"])
    press(page, "4")
    expect(page.locator(".message").first).to_contain_text('Superseded "Retries" with')


def test_a_draft_follows_a_note_whose_heading_changed(project, visit):
    write(project / "notes/git.md", "# Git\n\nRebase first.\n")
    Vault.init(project, adopt=True, model=False)
    page = visit("#/entries")
    button(page, "Edit").click()
    text(page).fill("Rebase, then push.")
    write(project / "notes/git.md", "# Using git\n\nRebase first.\n")
    press(page, "Control+Enter")
    expect(page.locator(".theirs")).to_contain_text("title: Using git")
    page.reload()
    button(page, "Save over it").click()
    heading(page, "Using git")
    assert read(project / "notes/git.md").endswith("# Using git\n\nRebase, then push.\n")
    expect(page.locator(".unsaved")).to_be_empty()


def test_a_draft_outlives_its_entry_and_its_tab(vault, visit):
    entry = vault.remember("Answer briefly", title="Style", type="preference").entry
    page = visit("#/entries")
    button(page, "Edit").click()
    text(page).fill("Answer in one line")
    vault.forget(entry.id)
    address, tab = page.url.partition("#")[0], page.context.new_page()
    page.close()
    tab.goto(address)
    tab.locator(".unsaved").get_by_role("link", name="Style").click()
    expect(tab.get_by_role("alert")).to_contain_text("no longer there")
    button(tab, "Save as a new entry").click()
    heading(tab, "Style")
    assert [(each.type, each.text) for each in vault.entries()] == [("preference", "Answer in one line")]


def test_a_proposals_edit_is_there_after_a_reload(vault, visit):
    vault.remember("Retry twice", title="Retries", propose=True)
    page = visit("#/inbox")
    button(page, "Edit").click()
    text(page).fill("Retry with backoff")
    page.reload()
    expect(text(page)).to_have_value("Retry with backoff")
    expect(button(page, "Approve")).to_have_count(0)
    button(page, "Save and approve").click()
    toast(page, "Saved")
    assert [each.text for each in vault.entries()] == ["Retry with backoff"]


def test_a_new_entry_keeps_its_type_and_text_through_a_reload_during_a_save(vault, visit):
    page = visit("#/entries?form=new")
    text(page).fill("Answer briefly")
    page.locator("form").get_by_label("Type").select_option("preference")
    page.evaluate("() => { window.fetch = () => new Promise(() => {}) }")
    button(page, "Save").click()
    expect(page.locator("form")).to_have_attribute("aria-busy", "true")
    page.reload()
    expect(text(page)).to_have_value("Answer briefly")
    button(page, "Save").click()
    heading(page, "Answer briefly")
    assert [each.type for each in vault.entries()] == ["preference"]


def test_each_type_has_its_own_field(vault, visit):
    page = visit("#/entries?form=new")
    for kind, label, value in (
        ("experience", "The skill", "pdf"),
        ("procedure", "Category", "releases"),
        ("decision", "Rejected options", "Floats, which round"),
    ):
        text(page).fill(f"The {kind}base")
        page.locator("form").get_by_label("Type").select_option(kind)
        page.locator("form").get_by_label(label).fill(value)
        press(page, "Control+Enter")
        expect(page.locator("article > h1")).to_contain_text(f"The {kind}base")
        press(page, "n")
    found = {each.type: each for each in vault.entries()}
    assert (found["experience"].skill, found["procedure"].category) == ("pdf", "releases")
    assert "Rejected: Floats, which round" in found["decision"].text


def test_a_note_with_no_body_takes_tags_and_keeps_its_title(project, visit):
    write(project / "notes/git.md", "# Git\n")
    vault, page = Vault.init(project, adopt=True, model=False), visit("#/entries")
    button(page, "Edit").click()
    page.get_by_label("Tags").fill("tools")
    page.get_by_label("Title").fill("")
    button(page, "Save").click()
    expect(page.locator("input:invalid")).to_have_count(1)
    page.get_by_label("Title").fill("Git")
    click(page, button(page, "Save"))
    toast(page, "Updated")
    assert [(each.title, each.tags) for each in vault.entries()] == [("Git", ("tools",))]
