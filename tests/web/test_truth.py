"""The page says what is so: what the agent knows, why a prompt misses, and what a note holds."""

from browsing import button, click, heading, press, toast
from playwright.sync_api import expect
from support import git, hook, hook_output, run, titles, write

from memskill import Vault
from memskill.storage import places
from memskill.write import capture


def item(page, title):
    return page.locator(".items > li", has=page.get_by_role("link", name=title, exact=True)).first


def test_the_first_view_shows_the_core_and_changes_it_in_one_click(project, visit):
    git(project, "init", "-q")
    Vault.init(project, model=False)
    vault = Vault.find(".", by="user")
    mine = vault.saving_to("private").remember("Seed the database first", title="Seeding").entry
    team = vault.remember("Use conventional commits", title="Commits").entry
    vault.saving_to("personal").remember("Answer briefly", title="Style", type="preference")
    vault.remember("The office is closed", title="Holiday", expires="2020-01-01")
    page, core = visit(), vault.conversation().try_start()
    expect(page.locator(".budget")).to_have_text(f"3 entries, about {core.tokens} of 2,400 tokens")
    for title, side in (("Seeding", "private"), ("Commits", "shared"), ("Style", "personal")):
        expect(item(page, title).locator(".side")).to_have_text(side)
    expect(item(page, "Holiday")).to_contain_text("It expired on")

    button(item(page, "Seeding"), "Always").click()
    expect(button(item(page, "Seeding"), "Always")).to_have_attribute("aria-pressed", "true")
    click(page, button(item(page, "Seeding"), "Triggers"))
    page.get_by_label("these commands").fill("npm test")
    press(page, "Control+Enter")
    expect(item(page, "Seeding").locator("code")).to_have_text("npm test")
    click(page, button(item(page, "Seeding"), "Share"))
    expect(item(page, "Seeding").locator(".side")).to_have_text("shared")
    shared = vault.get(mine.id)
    assert (shared.always, shared.commands, shared.vault) == (True, ("npm test",), team.vault)
    click(page, button(item(page, "Commits"), "Retire"))
    expect(page.locator(".budget")).to_contain_text("2 entries")
    assert vault.get(team.id).status == "archived"
    press(page, "u")
    expect(page.locator(".budget")).to_contain_text("3 entries")


def test_a_conversation_shows_what_it_was_given_and_what_it_taught(vault, visit):
    vault.remember("Use conventional commits", title="Commits", always=True)
    hook_output({"hook_event_name": "SessionStart", "source": "startup"})
    vault.remember("Stripe webhooks must be verified against the raw request body.", title="Webhooks")
    vault.remember("Lint before a push", title="Pushing", commands=["git push"])
    hook("Add a handler for the Stripe refund webhook")
    hook_output({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "git push"}})
    run("remember", "Refunds can arrive twice")
    run("remember", "Invoices are numbered by year", "--propose")
    hook("Draw a chart of rainfall in Lisbon", session="s2")
    capture.note_summary(places.find("."), capture.name("claude", "s1"), "Added the refund handler.", "")
    page = visit()
    expect(page.locator(".conversation .message")).to_have_text(
        ["Draw a chart of rainfall in Lisbon", "Add a handler for the Stripe refund webhook"]
    )
    earlier = page.locator(".conversation").last
    expect(earlier).to_contain_text("3 given")
    earlier.locator("summary").first.click()
    expect(earlier.locator(".recap")).to_have_text("Added the refund handler.")
    earlier.get_by_text("The core: 1 entry").click()
    expect(earlier.locator("li")).to_contain_text(
        [
            "Every conversation starts with it",
            "It matched a prompt",
            "A call was held for this rule",
            "Refunds can arrive twice",
            "waits for your word",
        ]
    )
    expect(page.locator(".conversation").first).to_contain_text("0 learned")


def test_each_miss_has_its_reason_and_a_button_that_mends_it(vault, visit):
    vault.remember("Stripe webhooks need the raw body", title="Stripe", expires="2020-01-01")
    vault.remember("Kafka consumers commit offsets late", title="Kafka", valid_from="2999-01-01")
    vault.upkeep.retire(vault.remember("Terraform state lives in a bucket", title="Terraform").entry.id)
    vault.remember("Redis keys expire nightly", title="Redis", propose=True)
    vault.remember("Postgres needs a vacuum after each bulk load of a large table.", title="Postgres")
    vault.remember("Use conventional commits", title="Commits")
    page = visit("#/prompt")
    prompt, injected = page.get_by_label("Prompt", exact=True), page.locator(".injected")
    for typed, reason, mend, title in (
        ("Why do Stripe webhooks fail?", "It expired on", "Take away its end date", "Stripe"),
        ("Do Kafka consumers lose offsets?", "not valid until", "Let it hold from now", "Kafka"),
        ("Where is the Terraform state?", "It is archived", "Confirm it and bring it back", "Terraform"),
        (
            "Chart Lisbon rain with a large legend",
            "not close",
            "Recall this for prompts like that",
            "Postgres",
        ),
    ):
        prompt.fill(typed)
        row = page.locator(".result li", has_text=title)
        expect(row).to_contain_text(reason)
        click(page, button(row, mend))
        expect(injected).to_contain_text(title)
        expect(page.locator(".result")).not_to_contain_text("floor")
    prompt.fill("ship the release branch")
    page.get_by_label("The entry that you expected").fill("conventional")
    click(page, button(page, "Recall it for this prompt"))
    expect(injected).to_contain_text("conventional commits")
    prompt.fill("When do Redis keys expire?")
    page.get_by_role("link", name="Review it in the inbox").click()
    heading(page, "Redis")


def test_true_on_means_what_search_at_means_in_any_time_zone(vault, visit):
    for title, day in (("February", "2026-02-01"), ("March", "2026-03-01")):
        vault.remember(f"Plan of {title}", title=title, valid_from=day)
    page = visit("#/entries?at=2026-02-28", timezone_id="America/Los_Angeles")
    expect(page.locator(".row strong")).to_have_text(titles(vault.search("plan", at="2026-02-28")))
    expect(page.locator(".row")).to_have_count(1)


def test_namesakes_in_a_finding_are_numbered(vault, visit):
    for port in (8080, 9090):
        vault.remember(f"The API listens on port {port}.", title="Port", type="fact")
    page = visit("#/health")
    expect(page.locator(".concerns p", has_text="Entry 1:")).to_contain_text("9090")
    button(page, "Keep entry 1, and supersede entry 2").click()
    toast(page, "Fixed")
    assert ["9090" in each.text for each in vault.entries() if each.status == "active"] == [True]


def test_a_note_reads_as_it_does_in_obsidian_and_scrolls_by_key(project, visit):
    body = "See [[tools/Git|the git note]] and https://example.com/docs.\n\n" + "More.\n\n" * 80
    write(project / "Plan.md", f"---\nowner: Ada\npriority: high\n---\n# Plan\n\n{body}")
    Vault.init(project, adopt=True, model=False)
    page = visit("#/entries")
    expect(page.locator(".row p")).to_contain_text("See the git note and")
    expect(page.locator(".properties dt")).to_have_text(["owner", "priority"])
    expect(page.get_by_role("link", name="https://example.com/docs", exact=True)).to_be_visible()
    press(page, "PageDown")
    expect(page.locator("article > h1")).not_to_be_in_viewport()


def test_the_graph_finds_a_title_first_and_keeps_the_search(project, visit):
    others = "".join(f"## Git trick {n}\n**Context:** x\n**Related:** [[git#Git trick 0]]\n\n" for n in range(40))
    write(project / "knowledge-base/git.md", f"{others}## Git\n**Context:** x\n")
    Vault.init(project, model=False)
    page = visit("#/graph")
    page.get_by_label("Find a title").fill("git")
    expect(page.locator(".panel li").first).to_have_text("Git")
    expect(page.get_by_label("Legend").locator("li")).to_have_text(["git", "link"])
    press(page, "Enter")
    page.locator(".panel").get_by_role("link").click()
    heading(page, "Git")
    page.go_back()
    expect(page.locator(".panel h2")).to_have_text("41 matches")


def test_each_empty_view_names_a_next_step(project, visit):
    page = visit()
    for view in ("inbox", "timeline", "graph", "entries", "knows"):
        page.locator(f"[data-view={view}]").click()
        expect(page.locator(f".{view} .empty :is(a, button)").first).to_be_visible()
