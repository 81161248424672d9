"""The manual as a site, opened from files in headless Chromium."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support import DESK, PHONE, python

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The site of a copy of the repository, in which a user has left some files."""
    root = tmp_path_factory.mktemp("site") / "clone"
    shutil.copytree(ROOT, root, ignore=shutil.ignore_patterns(".*", "__pycache__", "runs", "site"))
    (root / "runs").mkdir()
    (root / "runs" / "private.md").write_text("# Private")
    (root / "private.txt").write_text("Private")
    python(None, "-m", "zensical", "build", cwd=root)
    return root / "site"


def pages_of(site):
    return [site / "index.html", site / "CHANGELOG.html", *sorted(site.glob("docs/**/*.html"))]


def test_the_site_leaves_out_a_users_files(site):
    assert not list(site.rglob("private*"))


def test_the_menu_has_every_page(site, page):
    page.goto((site / "index.html").as_uri())
    menu = page.locator(".md-nav--primary a").evaluate_all("links => links.map(a => a.href)")
    assert {path.as_uri() for path in pages_of(site)} <= set(menu)


def test_every_link_leads_to_a_file_of_the_site(site):
    for path in pages_of(site):
        for target in re.findall(r'(?:href|src)="(?!http)([^"#]+)', path.read_text("utf-8")):
            assert (path.parent / target).is_file(), (path.name, target)


@pytest.mark.parametrize(
    ("size", "query", "wanted"),
    [
        (DESK, "--jobs", "arena.html"),
        (DESK, "worlds=20", "commands.html"),
        (DESK, "66", "66.html"),
        (DESK, "3-6-9", "369.html"),
        (PHONE, "make_batch", "api.html"),
    ],
)
def test_the_search_leads_to_the_right_page(site, page, size, query, wanted):
    page.set_viewport_size(size)
    page.goto((site / "docs" / "tutorials" / "bot.html").as_uri())
    button = page.get_by_role("banner").get_by_role("button", name="Search").filter(visible=True)
    expect(button).to_be_in_viewport(ratio=1)
    button.click()
    page.get_by_role("combobox").fill(query)
    page.get_by_role("listbox").locator(f'a[href*="/docs/{wanted}"]').first.click()
    page.wait_for_url(re.compile(f"/docs/{wanted}"))
    expect(page.get_by_role("article")).to_contain_text(query)


def test_the_api_index_leads_to_make_batch_and_on_to_its_arguments(site, page):
    page.goto((site / "docs" / "api.html").as_uri())
    page.get_by_role("table").first.get_by_role("link", name="make_batch").first.click()
    page.locator("#make_batch ~ * table").first.get_by_role("link", name="Batch").click()
    expect(page.locator("#batch ~ * table").first.get_by_text("threads").first).to_be_in_viewport()


def test_every_table_fits_a_phone(site, page):
    """The tables are put on one page, which loads much faster than all of theirs."""
    texts = [path.read_text("utf-8") for path in pages_of(site)]
    tables = re.findall(r"<table>.*?</table>", "".join(texts), re.DOTALL)
    gathered = site / "tables.html"
    gathered.write_text(texts[0].replace("</h1>", "</h1>" + "".join(tables), 1), "utf-8")
    page.set_viewport_size(PHONE)
    page.goto(gathered.as_uri())
    frames = page.locator(".md-typeset__scrollwrap")
    expect(frames.nth(len(tables) - 1)).to_be_attached()
    assert not frames.evaluate_all(
        "all => all.filter(frame => frame.scrollWidth > frame.clientWidth)"
        ".map(frame => frame.querySelector('tr').innerText)"
    )
