"""Chromium at a laptop's size, and what a person would see in it."""

import contextlib
import shutil

from playwright.sync_api import expect, sync_playwright

from tests.support.servers import required

LAPTOP = {"width": 1280, "height": 800}
# True if all of an element's text is on the screen: not scrolled away, cut off by a parent, or covered.
_IS_READABLE = """(element, count) => {
    const range = document.createRange();
    range.selectNodeContents(element);
    if (count) {
        const text = document.createTreeWalker(element, NodeFilter.SHOW_TEXT).nextNode();
        range.setStart(text, 0);
        range.setEnd(text, count);
    }
    const lines = [...range.getClientRects()].filter(line => line.width > 2);
    return lines.length > 0 && lines.every(line => [line.left + 1, line.right - 1].every(x => {
        const found = document.elementsFromPoint(x, line.bottom - 3);
        return element.contains(found.find(one => one.dataset.testid !== "truncation-gradient"));
    }));
}"""


@contextlib.contextmanager
def chromium():
    """Yields a function that opens a link in a fresh profile."""
    names = ("chromium", "chromium-browser", "google-chrome")
    program = required(next(filter(None, map(shutil.which, names)), None), "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        expect.set_options(timeout=90_000)

        def visit(link, viewport=LAPTOP):
            for context in browser.contexts:
                context.close()
            page = browser.new_page(viewport=viewport)
            page.set_default_timeout(90_000)
            origin = link.partition("#")[0]
            page.route(lambda url: not url.startswith((origin, "data:")), lambda route: route.abort())
            page.goto(link)
            return page

        yield visit


def is_readable(locator, first_letters=0):
    return locator.evaluate(_IS_READABLE, first_letters)


def cell(page, row, column):
    return page.locator(f'.ag-row[row-index="{row}"] [col-id*="{column}"]')


def assert_shows_ranking(page, study):
    """That study's algorithms and no others, in order, each with its score and interval in sight."""
    board = study.leaderboard
    expect(page.locator('.ag-row [col-id*="Run Name"] a')).to_have_count(len(board))
    for place, row in board.iterrows():
        expect(cell(page, place, "Run Name").get_by_role("link")).to_have_text(row.algorithm)
        score = cell(page, place, "score/")
        expect(score).to_contain_text(" to ")
        shown = [float(part.strip("()").replace(",", "")) for part in score.inner_text().split() if part != "to"]
        for found, right in zip(shown, (row["mean"], row.ci_low, row.ci_high), strict=True):
            assert abs(found - right) <= max(6e-4, abs(right) * 6e-3)
        assert is_readable(score) and is_readable(cell(page, place, "Run Name").get_by_role("link"))
