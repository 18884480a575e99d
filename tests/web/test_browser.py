"""The main flows, as a person goes through them in a browser."""

from browsing import click, press, toast
from playwright.sync_api import expect
from support import read, titles, write

from memskill import Vault


def test_an_empty_vault_says_what_to_do_and_takes_a_first_entry(vault, visit):
    page = visit()
    expect(page.get_by_text("memskill install claude")).to_be_visible()
    page.get_by_role("button", name="Write the first entry").click()
    page.get_by_label("Text").fill("Deploys go out on **Tuesdays**")
    press(page, "Control+Enter")
    expect(page.locator(".markdown strong")).to_have_text("Tuesdays")
    expect(page.locator(".row")).to_have_count(1)
    assert [(entry.by, entry.confidence) for entry in vault.entries()] == [("user", "confirmed")]


def test_search_read_confirm_supersede_forget_and_undo(example, project, visit):
    vault, page = Vault.init(project, model=False), visit("#/entries")
    expect(page.locator(".row")).to_have_count(5)
    press(page, "/")
    page.keyboard.type("overnig")
    expect(page.locator(".row strong")).to_have_text(["Frozen installs in CI"])
    press(page, "Escape")
    page.locator("article").get_by_role("link", name="What the CI cache is keyed on").click()
    expect(page.locator("article > h1")).to_have_text("What the CI cache is keyed on")
    page.go_back()
    expect(page.locator("article > h1")).to_have_text("Frozen installs in CI")

    press(page, "Shift+C")
    expect(page.locator(".bar .confidence")).to_have_text("confirmed")
    expect(page.locator(".version strong")).to_have_text(["Confirmed", "Found"])
    press(page, "s")
    page.get_by_label("Text").fill("Pipelines install with `npm ci`")
    press(page, "Control+Enter")
    expect(page.locator("article")).to_contain_text("Supersedes")
    new = vault.entries()[0]
    assert (new.title, new.category) == ("Frozen installs in CI", "workflow")
    assert vault.get(new.supersedes[0]).status == "superseded"

    press(page, "Shift+F")
    toast(page, "Forgot")
    assert new not in vault.entries()
    press(page, "u")
    toast(page, "Undid")
    assert vault.get(new.id).text == new.text


def test_an_edit_of_a_changed_entry_is_refused_and_keeps_what_was_typed(vault, visit):
    entry = vault.remember("Retry twice", title="Retries").entry
    page = visit("#/entries")
    page.get_by_role("button", name="Edit").click()
    page.get_by_label("Text").fill("Retry with backoff")
    vault.edit(entry.id, text="Never retry a payment")
    page.reload()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("has changed since you opened it")
    expect(page.locator(".theirs")).to_contain_text("Never retry a payment")
    expect(page.get_by_label("Text")).to_have_value("Retry with backoff")
    assert vault.get(entry.id).text == "Never retry a payment"
    click(page, page.get_by_role("button", name="Save over it"))
    expect(page.locator(".markdown")).to_have_text("Retry with backoff")

    press(page, "4")
    page.locator(".change summary").first.click()
    expect(page.locator(".change del").first).to_contain_text("Never retry a payment")
    page.get_by_role("button", name="Undo this change").click()
    expect(page.locator(".change.undone")).to_have_count(1)
    assert vault.get(entry.id).text == "Never retry a payment"


def test_twenty_proposals_take_one_key_each(project, visit):
    vault, agent = Vault.init(project, policy="ask", model=False), Vault.find(".", by="agent")
    old = vault.remember("The API listens on port 8080.", type="fact").entry
    agent.remember("The API listens on port 9090.", type="fact")
    words = "amber birch cedar dune elm fern grove heath iris jade kelp lark moss nettle oak pine quill reed sage"
    for word in words.split():
        agent.remember(f"{word}base {word}queue", title=word)
    page = visit("#/inbox")
    expect(page.locator(".waiting")).to_have_text("20")
    expect(page.locator("del mark")).to_have_text("8080")
    expect(page.locator(".reasons")).to_contain_text("It gives another value")
    press(page, "a", "j", "e")
    page.get_by_label("Text").fill("Reworded by the user")
    press(page, "Control+Enter")
    expect(page.locator("article > h1")).to_have_text("cedar")
    press(page, "k", *"ar" * 9)
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    expect(page.locator(".waiting")).to_be_empty()
    assert agent.inbox.waiting() == []
    assert vault.get(old.id).status == "superseded"
    lessons = {entry.title: entry.text for entry in vault.entries(type="lesson")}
    assert lessons.keys() == {"amber", "birch", *words.split()[3::2]}
    assert lessons["birch"] == "Reworded by the user"


def test_an_entrys_markup_is_text_in_every_view(vault, visit):
    markup = '<img src="/x" onerror="document.title=1">'
    text = f"{markup}<script>document.title=1</script> [tap](javascript:alert(1)) ![logo](https://example.com/a.png)"
    first = vault.remember(f"Zebra {text}", title=f"Zebra {markup}").entry
    vault.link(first.id, vault.remember("Stripes are unique", category="zoo").entry.id, note=markup)
    vault.remember(f"Okapi {markup}", propose=True)
    page = visit(f"#/entries?id={first.id}")

    def is_inert(shown):
        expect(page.locator(shown).first).to_contain_text(markup)
        assert page.locator("main :is(img, script, a[href^=javascript])").count() == 0

    is_inert(".markdown")
    press(page, "3")
    is_inert(".diff")
    press(page, "4")
    is_inert(".changes")
    press(page, "5")
    expect(page.locator("[data-settled]")).to_be_visible()
    page.get_by_label("Find a title").fill("zebra")
    press(page, "Enter")
    is_inert(".panel li")
    press(page, "7")
    page.get_by_label("Prompt", exact=True).fill("Where is the zebra logo?")
    is_inert(".injected")


def test_health_shows_findings_and_applies_a_fix(example, project, visit):
    Vault.init(project, model=False)
    catalog = project / "knowledge-base/_index.json"
    write(catalog, read(catalog).replace('"count": 2', '"count": 7'))
    page = visit("#/health")
    expect(page.locator(".card strong")).to_have_text(["5", "0"])
    expect(page.locator(".checks")).to_contain_text("A write, a search and an undo worked")
    page.get_by_role("button", name="safe fix").click()
    toast(page, "Fixed")
    expect(page.get_by_role("button", name="safe fix")).to_have_count(0)
    assert '"count": 2' in read(catalog)


def test_the_graph_draws_two_thousand_entries_and_leads_to_one(project, visit):
    entry = "## Node {0}\n**Context:** x\n**Related:** [[part{2}#Node {1}]] (child {0})\n\n".format
    for part in range(10):
        write(
            project / f"knowledge-base/part{part}.md",
            "".join(entry(n, n // 3, n // 3 % 10) for n in range(part, 2000, 10)),
        )
    Vault.init(project, model=False)
    page = visit("#/graph")
    expect(page.locator(".bar")).to_contain_text("2,000 entries, 1,999 links")
    page.get_by_label("Find a title").fill("node 1999")
    press(page, "Enter")
    expect(page.locator(".panel li")).to_have_text(["Node 666child 1999"])
    page.get_by_role("button", name="Only what is near it").click()
    expect(page.locator(".bar")).to_contain_text("4 entries, 3 links")
    expect(page.locator("[data-settled]")).to_be_visible()
    painted = "canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"
    assert page.locator("canvas").evaluate(painted)
    page.locator(".panel").get_by_role("link").click()
    expect(page.locator("article > h1")).to_have_text("Node 1999")


def test_a_narrow_dark_window_shows_one_pane_at_a_time(example, visit):
    page = visit("#/entries")
    page.set_viewport_size({"width": 380, "height": 700})
    page.emulate_media(color_scheme="dark")
    if page.context.browser.browser_type.name == "firefox":
        # A stock Firefox cannot be told what the system prefers.
        page.evaluate("localStorage.theme = 'dark'")
    page.evaluate("history.replaceState(null, '', '#/entries')")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(25, 27, 28)")
    expect(page.locator(".row strong")).to_have_text(titles(example.entries()))
    press(page, "j", "j", "Enter")
    expect(page.locator("article > h1")).to_have_text(example.entries()[1].title)
    expect(page.locator(".master")).to_be_hidden()
    assert page.locator(".detail").evaluate("pane => pane.scrollWidth") <= 380
    page.get_by_role("button", name="Entries").click()
    expect(page.locator(".master")).to_be_visible()
    page.get_by_role("button", name="Light or dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_a_conflict_is_settled_in_the_inbox(vault, project, visit):
    entry = vault.remember("Retry twice", title="Retries", category="queues").entry
    fields = f"<!-- memskill id: m4c7t2xq; conflict_with: {entry.id} -->"
    write(
        project / entry.path, read(project / entry.path) + f"\n## Retries\n{fields}\n**Best Practice:**\n- Retry once\n"
    )
    page = visit("#/inbox")
    expect(page.locator(".row .badge")).to_have_text("Conflict")
    expect(page.locator(".diff ins").last).to_have_text("Retry once")
    expect(page.get_by_role("button", name="Keep both")).to_be_visible()
    press(page, "a")
    toast(page, "Updated")
    assert [(each.id, each.text) for each in vault.entries()] == [(entry.id, "Retry once")]
