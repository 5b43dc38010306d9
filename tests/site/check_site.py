"""Open the built book in Chromium: `make site-check`, after `make book`."""

import re
import shlex
import shutil
import threading
from functools import cache, partial
from html import unescape
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from gwforecast.workflow.notebooks import find_notebook, parse_options

SITE = Path("_build/html").resolve()
PAGES = sorted(
    str(path.relative_to(SITE)) for part in ("book", "notebooks") for path in SITE.glob(f"{part}/**/*.html")
)
EXPLORERS = [name for name in PAGES if 'class="explorer"' in (SITE / name).read_text()]
FIGURES = [name for name in PAGES if re.search(r"/(fig|table)[^/]*$", name)]
NOTEBOOKS = [name for name in PAGES if name.startswith("notebooks/")]
SCREENS = list(product([390, 1280], ["light", "dark"]))
HEIGHT = 800
IS_EXECUTED = "Run time:" in (SITE / "notebooks/start_here.html").read_text()
needs_runs = pytest.mark.skipif(not IS_EXECUTED, reason="a build with --no-execute has no data to offer")
IS_LEGIBLE = """(node.checkVisibility() && node.getBoundingClientRect().right <= innerWidth + 1
  && parseFloat(getComputedStyle(node).fontSize) >= 11)"""
# The contrast of a colour with the first opaque background behind its element, as WCAG defines it.
CONTRAST = """(node, property) => {
  const pixel = (colour) => {
    const context = new OffscreenCanvas(1, 1).getContext("2d");
    context.fillStyle = colour;
    context.fillRect(0, 0, 1, 1);
    return [...context.getImageData(0, 0, 1, 1).data].map((value) => value / 255);
  };
  const light = (colour) => [0.2126, 0.7152, 0.0722].reduce((sum, w, i) => sum + w * colour[i] ** 2.2, 0.05);
  let behind = node;
  while (pixel(getComputedStyle(behind).backgroundColor)[3] < 1) behind = behind.parentElement;
  const colours = [getComputedStyle(node)[property], getComputedStyle(behind).backgroundColor];
  const [front, back] = colours.map((colour) => light(pixel(colour)));
  return front / back;
}"""


class QuietHandler(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Cache-Control", "max-age=3600")
        super().end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def address():
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def only_tab(address):
    """One for all tests, so that MathJax and the theme are fetched and compiled once."""
    path = shutil.which("chromium") or shutil.which("google-chrome")
    assert path, "this check needs chromium or google-chrome on the PATH"
    options = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=options)
        page, faults = browser.new_page(base_url=address, reduced_motion="reduce"), []
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda asked: asked.url.startswith(address) or faults.append(asked.url))
        yield page, faults
        browser.close()


@pytest.fixture
def tab(only_tab):
    """The test fails if its page logs an error or asks another host for anything."""
    page, faults = only_tab
    faults.clear()
    page.goto("about:blank")
    yield page
    assert not faults


@pytest.fixture(params=SCREENS, ids=str)
def page(tab, request):
    """For what a reader does: a phone and a laptop, each in light and dark."""
    set_screen(tab, *request.param)
    return tab


def on_each_screen(page, name):
    """For what a reader sees: load a page once, and let it follow the screen as a turned phone does."""
    set_screen(page, *SCREENS[0])
    page.goto(name)
    for width, scheme in SCREENS:
        set_screen(page, width, scheme)
        page.wait_for_function("scheme => document.documentElement.dataset.theme == scheme", arg=scheme)
        settle(page)
        yield width, scheme


def contrasts(page, selector, colour, scheme):
    ratios = each(page, selector, f"({CONTRAST})(node, '{colour}')")
    return [ratio if scheme == "dark" else 1 / ratio for ratio in ratios]


def set_screen(page, width, scheme):
    page.set_viewport_size({"width": width, "height": HEIGHT})
    page.emulate_media(color_scheme=scheme)


def settle(page):
    page.evaluate("""async () => {
      await window.MathJax?.startup?.promise;
      await document.fonts.ready;
      for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
    }""")


def each(page, selector, expression):
    return page.eval_on_selector_all(selector, f"nodes => nodes.map(node => {expression})")


@cache
def anchors(path):
    return set(re.findall(r'\bid="([^"]+)"', path.read_text()))


def test_the_book_is_built():
    assert len(EXPLORERS) >= 2 and len(FIGURES) >= 21


def downloads(name):
    """The files that are offered under each figure of a page."""
    lines = re.findall(r'class="figure-downloads.*?</div>', (SITE / name).read_text(), re.DOTALL)
    return [[(SITE / name).parent / link for link in re.findall(r'href="([^"]+)"', line)] for line in lines]


@pytest.mark.parametrize("name", PAGES)
def test_no_link_or_anchor_is_dead(name):
    for link in set(re.findall(r'<a\b[^>]*\bhref="([^"]*)"', (SITE / name).read_text())):
        parts = urlsplit(unescape(link))
        assert parts.scheme in ("", "http", "https"), link[:80]
        if not parts.scheme:
            target = ((SITE / name).parent / unquote(parts.path) if parts.path else SITE / name).resolve()
            assert target.is_file() and target.is_relative_to(SITE), link
            assert not parts.fragment or unquote(parts.fragment) in anchors(target), link


@pytest.mark.parametrize("name", PAGES)
def test_page(tab, name):
    find = partial(each, tab)
    for width, scheme in on_each_screen(tab, name):
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert not any(find("div.math mjx-container", "node.scrollWidth > node.clientWidth + 2")), "formula"
        is_cut = "node.scrollWidth > node.parentElement.clientWidth + 1"
        says_so = "getComputedStyle(node.parentElement, '::before').content.includes('Scroll')"
        assert not any(find("article table", f"{is_cut} && !{says_so}")), "a table is cut off in silence"
        assert all(find("figcaption, .figure-downloads a", IS_LEGIBLE)), "a caption or a download"
        assert all(ratio >= 4.5 for ratio in contrasts(tab, "figcaption p", "color", scheme))
        if name in FIGURES:
            assert any(find("article :is(th, strong)", f"/^Verdict/.test(node.innerText) && {IS_LEGIBLE}"))
            assert any(find("article .cell_input pre", "node.checkVisibility()")), "no code is in view"
            assert any(find("article a.download", f"/\\.ipynb$/.test(node.href) && {IS_LEGIBLE}"))

    assert all(find("article img", "node.naturalWidth > 0 && !/\\.png$|^$/.test(node.alt)")), "image or alt"
    captions = find("article img", "node.closest('figure')?.querySelector('figcaption').innerText ?? ''")
    assert all(text.startswith(f"Plot {number}. ") for number, text in enumerate(captions, start=1))
    assert all(find("article .math", "!!node.querySelector('mjx-container')")), "a formula is not typeset"
    assert not find("mjx-merror, mjx-mtext[style*='color: red']", "node.closest('mjx-container').textContent")
    raw_tex = "/\\$[^$ ]*[\\\\_^][^$]*\\$/.test(node.innerText)"
    assert not any(find("article p:not(:has(code))", raw_tex))
    assert not find(".cell_output :is(.stream, .stderr)", "node.innerText"), "a log where a sentence belongs"
    assert not any(find(".cell_output", "/: read as /.test(node.innerText)"))
    terms = find("a.glossary-term", "node.hash")
    assert len(terms) == len(set(terms)), "a term is linked twice"


def test_the_front_page_gives_findings_and_three_ways_in(tab):
    for width, _ in on_each_screen(tab, "book/index.html"):
        expect(tab.locator("article")).to_contain_text("gravitational waves")
        hubble = tab.locator("table.findings tr", has_text="Hubble constant")
        expect(hubble).to_contain_text(re.compile(r"±4\.2 km/s/Mpc\s*±\d"))
        bottoms = each(tab, ".ways-in .sd-card", "node.getBoundingClientRect().bottom")
        assert len(bottoms) == 3 and (max(bottoms) <= HEIGHT or width < 600)
        links = each(tab, ".ways-in a", "node.checkVisibility() && node.getAttribute('href')")
        assert {f"../{name}" for name in FIGURES} <= set(links)


def test_the_sidebar_is_folded_and_its_titles_differ(page):
    page.goto("notebooks/bbh/fig02_cosmology.html")
    if page.viewport_size["width"] < 600:
        page.locator(".primary-toggle:visible").click()
    sidebar = page.locator(".bd-docs-nav")
    expect(sidebar.locator("a.current")).to_be_visible()
    assert sidebar.locator(".caption-text:visible").count() <= 6
    assert sidebar.locator("a:visible").count() <= 10
    titles = sidebar.locator("a").all_text_contents()
    assert len(set(titles)) == len(titles) == len(PAGES) - 1
    expect(sidebar.locator(".toctree-l0", has_text="for grids").locator(".caption-text")).to_have_text(
        "Reference"
    )


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_every_figure_has_its_downloads(name):
    assert len(downloads(name)) == (SITE / name).read_text().count("<figure ")
    for files in downloads(name):
        assert {file.suffix for file in files} == ({".csv", ".pdf", ".ipynb"} if IS_EXECUTED else {".ipynb"})
    if IS_EXECUTED and name in FIGURES:
        assert "Data (CSV)" in re.sub("<[^>]+>", "", (SITE / name).read_text())


@needs_runs
@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_figures_data_names_its_series_and_axes(name):
    for data, *_ in downloads(name):
        drawn = pd.read_csv(data, dtype=str)
        assert len(drawn) and not drawn["series"].str.startswith("unnamed").any(), data.name
        for xy in "xy":
            assert drawn.filter([f"{xy}_axis", f"{xy}_tick"]).notna().any(axis="columns").all(), data.name


@needs_runs
@pytest.mark.parametrize(
    ("name", "series", "element"),
    [
        ("bns/fig02_detections", "α = -1, range of rates", "band"),
        ("bns/fig07_redshifts", "Light, heavy", "bars"),
        ("bns/figA1_light_pairs", "Pairs of stars", "contour"),
        ("bns/figA2_heavy_pairs", "Our law", "contour"),
        ("bbh/table02_detections", "Paper", "points"),
        ("bbh/table03_priors", "Draw 40", "line"),
    ],
)
def test_a_figures_data_holds_what_only_the_drawing_has(name, series, element):
    drawn = pd.read_csv(downloads(f"notebooks/{name}.html")[0][0])
    assert element in set(drawn.loc[drawn["series"] == series, "element"])


def grey_share(picture):
    """Of the pixels inside an even fill, and so in no line or letter, the share that is nearly grey."""
    pixels = np.asarray(Image.open(picture).convert("RGB"), int)
    squares = sliding_window_view(pixels @ [2**16, 2**8, 1], (4, 4))
    even = pixels[:-3, :-3][np.ptp(squares, axis=(2, 3)) == 0]
    fills = even[(even.min(axis=1) < 240) & (even.max(axis=1) > 100)]
    return np.mean(np.ptp(fills, axis=1) < 25)


@pytest.mark.parametrize("name", ["bns/fig02_detections", "bns/figD1_masses", "bbh/whole_year"])
def test_overlapping_fills_do_not_turn_grey(name):
    page = SITE / f"notebooks/{name}.html"
    picture = re.search(r'<figure .*?src="([^"]+)"', page.read_text(), re.DOTALL)[1]
    assert grey_share(page.parent / picture) < 0.01


def test_a_figures_notebook_downloads(page):
    page.goto("notebooks/bns/fig03_slope.html")
    with page.expect_download() as download:
        page.locator(".figure-downloads a", has_text="Notebook").click()
    assert download.value.path().read_bytes() == find_notebook("bns/fig03_slope").path.read_bytes()


def test_search_leads_to_the_subject(tab):
    for words, subject in {
        "S/N": "methods/detectors",
        "SNR": "methods/detectors",
        "Hubble constant": "bbh/fig02_cosmology",
        "noise curve": "guide/detectors",
        "Table 4": "bbh/table04_intervals",
        "Fig. 6": "bns/fig06_bimodality",
        "SLURM": "guide/sweep",
    }.items():
        first = tab.locator("#search-results li:nth-child(-n + 3) > a")
        for _ in on_each_screen(tab, f"search.html?q={words}"):
            expect(first.and_(tab.locator(f"[href*='{subject}.html']")).first).to_be_visible()
        assert not any("reference/api" in link for link in first.evaluate_all("all => all.map(a => a.href)"))


def test_a_term_leads_to_the_glossary(page):
    page.goto("notebooks/bbh/table04_intervals.html")
    page.locator("a.glossary-term", has_text="S/N").click()
    expect(page.locator("dt:target")).to_contain_text("S/N")


def test_table_4_is_whole_and_legible(tab):
    for _ in on_each_screen(tab, "notebooks/bbh/table04_intervals.html"):
        assert set(each(tab, "#the-intervals table :is(td, td mjx-math)", IS_LEGIBLE)) == {True}


def test_the_scorecard_is_whole_and_legible(tab):
    for _ in on_each_screen(tab, "book/scorecard.html"):
        assert set(each(tab, ".verdicts li, .claims td", IS_LEGIBLE)) == {True}


def view(explorer):
    """The sliders' places, and everything that is drawn or written for them."""
    places = explorer.locator("input").evaluate_all("nodes => nodes.map(node => node.value)")
    return places, explorer.locator("svg g, strong, pre").evaluate_all("all => all.map(n => n.innerHTML)")


@pytest.mark.parametrize("name", EXPLORERS)
def test_an_explorer_is_legible_and_its_plot_and_command_follow_the_sliders(tab, name):
    for _, scheme in on_each_screen(tab, name):
        for selector, colour, least in ("text", "fill", 7), ("g path", "stroke", 3), ("pre", "color", 4.5):
            assert min(contrasts(tab, f".explorer {selector}", colour, scheme)) >= least
        for explorer in tab.locator(".explorer").all():
            commands = set()
            for slider in explorer.locator("input").all():
                plots = []
                for key in "Home", "End":
                    slider.press(key)
                    plots.append(explorer.locator("svg g").evaluate_all("all => all.map(n => n.innerHTML)"))
                    commands.add(explorer.locator("pre").inner_text())
                assert plots[0] != plots[1] and "NaN" not in str(plots)
            assert len(commands) > 2
            for command in commands:
                check_command(command)


@cache
def check_command(command):
    _, _, target, *options = shlex.split(command)
    notebook = find_notebook(target)
    notebook.parameters.check(parse_options(notebook, zip(options[1::3], options[2::3], strict=True)))


@pytest.mark.parametrize("name", EXPLORERS)
def test_a_view_survives_back_and_can_be_shared(page, name):
    page.goto(name)
    explorers = page.locator(".explorer").all()
    at_first = [view(explorer) for explorer in explorers]
    for slider in page.locator(".explorer input").all():
        slider.press("Home")
    chosen, shared = [view(explorer) for explorer in explorers], page.url
    assert chosen != at_first
    page.goto("book/index.html")
    page.go_back()
    assert [view(explorer) for explorer in explorers] == chosen
    for address, expected in (name, at_first), (shared, chosen):
        page.goto(address)
        assert [view(explorer) for explorer in explorers] == expected


def test_an_address_chooses_the_gwtc4_population_and_is_told_what_is_not_there(tab):
    asked = (
        "explorer.snr_threshold=13&explorer.network=ET%2BCE&explorer.mass_model=gwtc4&hubble.mass_model=gwtc4"
    )
    for _ in on_each_screen(tab, f"notebooks/bbh/networks.html?{asked}"):
        expect(tab.locator("#explorer-explorer [role=status]")).to_contain_text("S/N threshold = 13")
        expect(tab.locator("#explorer-explorer pre")).to_contain_text("-p network ET+CE")
        expect(tab.locator("#explorer-hubble")).to_contain_text("σ(H(z))")
        for command in tab.locator(".explorer pre").all():
            expect(command).to_contain_text("-p mass_model gwtc4 -p local_rate 16.0")


def test_rough_values_are_marked(tab):
    explorer = tab.locator("#explorer-explorer")
    for threshold, is_rough in (200, True), (12, False):
        for _ in on_each_screen(tab, f"notebooks/bbh/networks.html?explorer.snr_threshold={threshold}"):
            assert ("(prior-dominated)" in explorer.inner_text()) == is_rough
            assert bool(explorer.locator("circle[r='5.5'][fill=none]").count()) == is_rough
    asked = "delay_explorer.alpha=-1.5&delay_explorer.n_events=5000"
    for _ in on_each_screen(tab, f"notebooks/bns/explorer.html?{asked}"):
        expect(tab.locator(".explorer")).to_contain_text("(unconfirmed)")
