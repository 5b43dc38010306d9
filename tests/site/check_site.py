"""Open the built book in Chromium: `make site-check`, after `make book`."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import sync_playwright

SITE = Path("_build/html").resolve()
PAGES = sorted(
    str(path.relative_to(SITE)) for part in ("book", "notebooks") for path in SITE.glob(f"{part}/**/*.html")
)
EXPLORERS = [name for name in PAGES if 'class="explorer"' in (SITE / name).read_text()]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def address():
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    assert path, "this check needs chromium or google-chrome on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def page(browser, address):
    """A phone in dark mode. The test fails if its page logs an error or asks another host for anything."""
    page = browser.new_page(viewport={"width": 375, "height": 740}, color_scheme="dark", base_url=address)
    faults = []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.route(
        lambda url: not url.startswith(address),
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    yield page
    page.close()
    assert not faults


def test_the_book_is_built_and_has_explorers():
    assert PAGES and EXPLORERS


@pytest.mark.parametrize("name", PAGES)
def test_page(page, address, name):
    page.goto(name)
    page.evaluate("window.MathJax?.startup?.promise")

    def each(selector, expression):
        return page.eval_on_selector_all(selector, f"nodes => nodes.map(node => {expression})")

    assert all(each("article img", "node.naturalWidth > 0 && !/\\.png$|^$/.test(node.alt)")), (
        "image or alt text"
    )
    assert all(each("article .math", "!!node.querySelector('mjx-container')")), "a formula is not typeset"
    assert not each("mjx-merror, mjx-mtext[style*='color: red']", "node.closest('mjx-container').textContent")
    assert not any(each("article p:not(:has(code))", "/\\$[^$ ]*[\\\\_^][^$]*\\$/.test(node.innerText)")), (
        "raw TeX"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.evaluate("document.documentElement.dataset.theme") == "dark"
    for link in set(each("a[href]", "node.href")):
        if link.startswith(address):
            parts = urlsplit(link)
            target = SITE / unquote(parts.path).lstrip("/")
            assert target.is_file(), link
            assert not parts.fragment or f'id="{unquote(parts.fragment)}"' in target.read_text(), link


def test_search_finds_a_page(page):
    page.goto("search.html?q=SLURM")
    page.wait_for_selector("#search-results a[href*='guide/sweep.html']")


@pytest.mark.parametrize("name", EXPLORERS)
def test_every_slider_changes_its_plot(page, name):
    page.goto(name)
    for explorer in page.locator(".explorer").all():
        sliders = explorer.locator("input").all()
        assert sliders
        for slider in sliders:
            plots = []
            for key in "Home", "End":
                slider.press(key)
                plots.append(explorer.locator("svg g").evaluate_all("nodes => nodes.map(n => n.innerHTML)"))
            assert plots[0] != plots[1] and "NaN" not in str(plots)
