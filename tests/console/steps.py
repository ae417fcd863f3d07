"""What a user does in the console."""

from contextlib import contextmanager

from playwright.sync_api import expect

from tests.faces import group_photo, orl

KEY = "secret"
NAME = '<img src=x onerror="document.title=1"> & Zoë'


def photo(person, number, name=None):
    return name or f"{number}.png", group_photo(orl(person, number))


def sees(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def give_key(page, key):
    page.get_by_label("Key", exact=True).fill(key)
    page.keyboard.press("Enter")


def control(page, name):
    """In the dialog that is on top, if there is one."""
    within = page.locator("body:not(:has(dialog)), dialog").last
    return within.get_by_role("button", name=name, exact=True).first


def press(page, name):
    control(page, name).click()


def visit(page, name):
    page.get_by_role("navigation").get_by_text(name).click()
    expect(page.get_by_role("heading", name=name, level=1)).to_be_visible()


def choose(page, *files):
    chosen = [{"name": name, "mimeType": "application/octet-stream", "buffer": data} for name, data in files]
    page.locator("input[type=file]").set_input_files(chosen)


@contextmanager
def failing(page, route):
    """As if the service had stopped."""
    page.route(f"**/{route}?*", lambda call: call.abort())
    yield
    page.unroute(f"**/{route}?*")


@contextmanager
def delayed(page, route):
    """Requests wait until the block ends. It gives a function that returns once one is waiting."""
    waiting, is_over = [], []

    def arrived():
        for _ in range(400):
            if waiting:
                return
            page.wait_for_timeout(50)
        raise TimeoutError

    page.route(f"**/{route}?*", lambda call: call.continue_() if is_over else waiting.append(call))
    yield arrived
    is_over.append(True)
    for call in waiting:
        call.continue_()


def cameras_on(page):
    return page.evaluate("streams.filter((stream) => stream.active).length")


def assert_fits(page):
    """Nothing makes the page scroll sideways, and the focus has not been lost."""
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    expect(page.locator(":focus")).to_have_count(1)
