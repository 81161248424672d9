"""Views of 66, and worlds drawn uniformly from the hands that the opponent can hold."""

from cardenvs.core.bitboards import bit
from cardenvs.core.jit import compiled
from cardenvs.core.machine import choose, count
from cardenvs.core.streams import draw, pick_several, stack
from cardenvs.core.types import Bitboard, Floats, Key, Record
from cardenvs.games.record import NO_CARD
from cardenvs.games.sixty_six.rules import ALL_CARDS, FACE_UP, STOCK_SIZE, opponent

SAMPLER_SIZE = 0


@compiled
def hide(s: Record, seat: int) -> None:
    s.hands[opponent(seat)] = 0
    for place in range(FACE_UP + 1, STOCK_SIZE):
        s.stock[place] = NO_CARD


@compiled
def unseen(view: Record) -> Bitboard:
    """The cards in the opponent's hand or face down in the stock."""
    face_up = choose(view.stock_size > 0, bit(view.stock[FACE_UP]), 0)
    return int(ALL_CARDS & ~(view.hands[view.viewer] | view.played[0] | view.played[1] | face_up))


@compiled
def prepare_sampler(view: Record, sampler: Floats) -> None:
    pass  # `shown` and `ruled_out` already say all that the moves reveal.


@compiled
def sample(world: Record, sampler: Floats, key: Key) -> None:
    rival = opponent(world.viewer)
    unknown = unseen(world) & ~world.shown[rival]
    face_down = max(int(world.stock_size) - 1, 0)
    candidates = unknown & ~world.ruled_out[rival]
    held = pick_several(candidates, count(unknown) - face_down, draw(key, 0))
    world.hands[rival] = world.shown[rival] | held
    stack(unknown ^ held, world.stock, FACE_UP + 1, draw(key, 1))
