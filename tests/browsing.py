"""What a person does at the page."""

from playwright.sync_api import expect

PAUSE = 550


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def toast(page, text):
    expect(page.locator(".toast", has_text=text)).to_be_visible()


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def click(page, target):
    """After a pause, since a click that follows another at the same spot is half of a double-click."""
    page.wait_for_timeout(PAUSE)
    target.click()


def come_back(page):
    """A headless window never loses the focus, so it cannot get it back by itself."""
    page.evaluate("dispatchEvent(new Event('focus'))")


def heading(page, text):
    expect(page.locator("article > h1")).to_have_text(text)
