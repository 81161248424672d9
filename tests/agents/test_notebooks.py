"""Bots as people write them in a notebook or a script, with the latest Python."""

import itertools
import pickle
import sys

import pytest
from support import duel, margin, python, write

from cardenvs.core.user_code.copies import Frozen

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")

# As in a notebook, the cells run in `__main__`, which has no file.
CELLS = """
import dataclasses, itertools, cardenvs
from cardenvs.arena import run_arena

PLACE, turns = -1, itertools.count(10, 2)

@dataclasses.dataclass
class Note:
    turn: int

def counting(view):
    assert Note(next(turns)).turn < 10 + 2 * 39  # A copy plays two deals, and one to warm up.
    return view.legal[PLACE]

class Listening(cardenvs.Agent):
    def __init__(self):
        self.turns = itertools.count()
    def start(self, game, seat):
        assert next(self.turns) == 0
    def choose(self, view):
        assert next(self.turns) == 14 - len(view.hand)
        return view.legal[PLACE]

def points(bot, **options):
    result = run_arena("369", {"bot": bot}, field="heuristic", blocks=2, max_deals=1, **options)
    assert result.forfeits.cause.tolist() == result.notes == [], result.forfeits.cause.tolist()
    return result.standings.points[0]

expected = points(lambda view: view.legal[-1])
assert points(Listening()) == points(Listening(), jobs=2) == expected
for options in {"jobs": 2}, {"ms_a_move": 20_000}, {"out": "run"}, {"out": "run"}:
    assert points(counting, **options) == expected
assert next(turns) == 10

PLACE = 0
try:
    points(counting, out="run")
except cardenvs.RunFolderError as error:
    print(error)
"""

TYPED = """
import typing, cardenvs
if typing.TYPE_CHECKING:
    from cardenvs import Game, View
def choose(view: View, place: int = 0): return view.legal[place]
class Bot(cardenvs.Agent):
    def __init__(self, game: Game | None = None): self.place = -1
    def choose(self, view: View): return view.legal[self.place]
"""


def test_a_notebooks_bot_plays_everywhere_and_each_copy_counts_alone():
    assert "another version of bot" in python(CELLS)


@pytest.mark.parametrize("arguments", [(), (-3, 2), (0.5, -0.25), (2**70, 0), (1, 1.0)])
def test_a_counter_is_copied_where_it_stands(arguments):
    next(counter := itertools.count(*arguments))
    copied, _ = pickle.loads(pickle.dumps(Frozen(counter))).thaw()
    assert [*map(repr, itertools.islice(copied, 3))] == [*map(repr, itertools.islice(counter, 3))]


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations were evaluated at once")
def test_annotations_may_name_what_only_a_type_checker_imports():
    write("typed.py", TYPED)
    exec(TYPED, names := {"__name__": "__main__"})
    first, last = (margin(duel(lambda view, place=p: view.legal[place])) for p in (0, -1))
    assert margin(duel(names["choose"])) == first != last
    for bot in "typed.py:choose:place=-1", "typed.py:Bot", names["Bot"]():
        assert margin(duel(bot)) == last
    with pytest.raises(NameError, match="View"):  # The caller's function is as it was.
        names["choose"].__annotations__  # noqa: B018
