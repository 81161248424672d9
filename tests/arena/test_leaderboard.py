"""The leaderboard and the bots' pages, in headless Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect
from support import DESK, PHONE, write
from typer.testing import CliRunner

from cardenvs import RunFolderError
from cardenvs.arena import run_arena
from cardenvs.cli.main import app
from cardenvs.core.csv_files import read_csv
from cardenvs.core.statistics import Estimate

HOSTILE = "\"'></a></pre><img src=x onerror=alert(1)>{{7*7}}<!--"
LONG = "a_name_that_goes_on_" * 5
CIRCLE = Path(__file__).with_name("circle.py")
NOISY = f"""
def choose(view):
    print({HOSTILE!r}, "wide " * 99)
    assert view.hand[0] != "9C", {HOSTILE!r}
    return view.legal_cards[0]
"""
both_widths = pytest.mark.parametrize("size", [PHONE, DESK], ids=["phone", "desk"])


@pytest.fixture(scope="module")
def cup(tmp_path_factory):
    home = tmp_path_factory.mktemp("leaderboard")
    write(home / "noisy.py", NOISY)
    write(home / "broken.py", "def choose(view): return 'XX'")
    write(home / "absent.py", f"raise ImportError({HOSTILE!r})")
    agents = [f"{name}={CIRCLE}:{name}" for name in ("rock", "paper", "scissors")]
    agents += [f"{HOSTILE.replace('=', ' ')}={home}/noisy.py:choose", f"{LONG}=heuristic"]
    agents += [f"{name}={home}/{name}.py:choose" for name in ("broken", "absent")]
    options = f"--round-robin --max-deals 1 --blocks 100 --out {home}/cup"
    output = CliRunner().invoke(app, ["arena", "66", *agents, *options.split()])
    assert "forfeited by broken; absent could not be loaded" in str(output.exception)
    return home / "cup"


def visit(page, cup, size=DESK, bot=None):
    page.set_viewport_size(size)
    page.goto((cup / "leaderboard.html").as_uri())
    if bot:
        page.get_by_role("link", name=bot).first.click()
        expect(page.locator("h1")).to_contain_text(bot)


@both_widths
def test_every_page_fits_and_has_only_text_from_the_bots(page, cup, size):
    visit(page, cup, size)
    links = {*page.locator("a").evaluate_all("links => links.map(link => link.href)")}
    assert len(links) == 7
    for address in page.url, *links:
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert not page.locator("img, script, link").count()


@both_widths
def test_the_ranks_and_the_heat_map_are_the_results(page, cup, size):
    visit(page, cup, size)
    standings = read_csv(cup / "standings.csv", ["agent"])[:5]
    expect(page.locator(".ranks td.name")).to_have_text([*standings.agent])
    for place, row in enumerate(standings.itertuples(), 1):
        shown = page.locator(".ranks tr").nth(place)
        figure = shown.get_by_text(Estimate.in_row(row, "margin").text("margin"))
        expect(figure).to_be_in_viewport(ratio=0.99)
        if row.rank_low < row.rank_high:
            expect(shown).to_contain_text(f"{place} ({row.rank_low:.0f}-{row.rank_high:.0f})")
    for row in read_csv(cup / "cross_table.csv", ["agent", "other"]).itertuples():
        cell = page.get_by_title(f"{row.agent} against {row.other}", exact=True)
        expect(cell).to_have_text(Estimate.in_row(row).text("margin"))
        red, _, blue = cell.evaluate("c => getComputedStyle(c).backgroundColor.match(/\\d+/g)")[:3]
        assert (int(blue) > int(red)) == (row.value > 0)
    assert page.locator(".upset.won").count() == page.locator(".upset.lost").count() > 0
    expect(page.get_by_text("The ranking is not transitive")).to_be_visible()


@both_widths
def test_a_bots_page_has_its_forfeits_its_log_and_its_worst_moves(page, cup, size):
    visit(page, cup, size, "onerror")
    expect(page.locator("#log")).to_contain_text(HOSTILE)
    expect(page.locator(".forfeit").first).to_contain_text(f"AssertionError: {HOSTILE}")
    expect(page.locator(".forfeit")).to_have_count(10)
    assert (cup / "leaderboard" / page.get_by_text("its log").get_attribute("href")).exists()
    expect(page.locator("#worst li")).to_have_count(3)
    page.get_by_text("Replay this move").first.click()
    assert "/replays/" in page.url and page.locator("button").count()


def test_those_set_aside_have_pages_that_say_why(page, cup):
    visit(page, cup, bot="absent")
    expect(page.locator("pre")).to_contain_text(f"ImportError: {HOSTILE}")
    visit(page, cup, bot="broken")
    expect(page.locator(".forfeit").first).to_contain_text("XX")


def test_three_agents_in_any_format_get_one_and_it_goes_only_where_the_run_is(tmp_path):
    result = run_arena("369", ["random"] * 3, field="heuristic", blocks=2, max_deals=1)
    with pytest.raises(RunFolderError, match="holds no result"):
        result.write_leaderboard(tmp_path)
    result.save(tmp_path)
    assert "random #3" in (tmp_path / "leaderboard.html").read_text("utf-8")
