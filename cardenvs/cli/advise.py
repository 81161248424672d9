"""The `cardenvs advise` command."""

from __future__ import annotations  # Some annotations name what only type checkers import.

import functools
import re
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cardenvs.cli import common

if TYPE_CHECKING:
    from cardenvs.engine.views import View


def _diagram(meaning: str) -> Any:
    return typer.Option(help=meaning, rich_help_panel="A diagram, with --holding and no moves")


@common.with_game_options
def advise(
    game: common.GameName,
    hand: Annotated[str, typer.Option(help="Your cards as dealt, such as 'AH 10h KS'.")] = "",
    holding: Annotated[str, typer.Option(help="Or your cards now, with no --draws.")] = "",
    face_up: Annotated[str | None, typer.Option(help="66: the card that was turned up.")] = None,
    moves: Annotated[str, typer.Option(help="Everybody's moves in this deal, in order.")] = "",
    draws: Annotated[str, typer.Option(help="66: the cards that you have drawn, in order.")] = "",
    gone: Annotated[str | None, _diagram("The cards of the finished tricks.")] = None,
    trick: Annotated[str | None, _diagram("The cards on the table, in order.")] = None,
    tricks: Annotated[str | None, _diagram("The tricks by seat, such as 2,0,3,1.")] = None,
    voids: Annotated[str | None, _diagram("The suits not followed, by seat: -,HS,-,C.")] = None,
    threes: Annotated[str | None, _diagram("3-6-9: the 3s caught, by seat: 3H,-,3C 3S,-.")] = None,
    card_points: Annotated[str | None, _diagram("66: the points by seat, such as 34,20.")] = None,
    trumps: Annotated[str | None, _diagram("66: their suit, if the stock is empty.")] = None,
    shown: Annotated[str | None, _diagram("66: cards in hand that both know of.")] = None,
    closer: Annotated[int | None, _diagram("66: the seat that closed the stock.")] = None,
    points_at_close: Annotated[int | None, _diagram("66: its opponent's points then.")] = None,
    pending: Annotated[int | None, _diagram("66: a marriage that does not count yet.")] = None,
    seat: Annotated[int, typer.Option(help="Your seat.")] = 0,
    dealer: Annotated[int | None, typer.Option(help="Default: you led first.")] = None,
    scores: Annotated[str | None, typer.Option(help="The totals by seat, such as 6,5.")] = None,
    deals_played: Annotated[int, typer.Option(help="In the match, before this one.")] = 0,
    judge: Annotated[
        str | None, typer.Option(help="Whose values. Default: champion or ismcts.")
    ] = None,
    bot: Annotated[
        str | None, typer.Option(help="Only ask this bot for its move, and let any fault through.")
    ] = None,
    seed: common.Seed = 0,
    **game_options: Any,
) -> None:
    """Give each move's value in a position, and the likely hidden cards."""
    import cardenvs
    from cardenvs.cli.printing import print_advice

    view = cardenvs.position(
        game,
        hand=hand,
        holding=holding,
        face_up=face_up,
        moves=moves,
        draws=draws,
        seat=seat,
        dealer=dealer,
        gone=gone,
        trick=trick,
        tricks=_numbers(tricks),
        voids=voids.split(",") if voids else None,
        threes=threes.split(",") if threes else None,
        card_points=_numbers(card_points),
        trumps=trumps,
        shown=shown,
        closer=closer,
        points_at_close=points_at_close,
        pending=pending,
        scores=_numbers(scores),
        deals_played=deals_played,
        **game_options,
    )
    print(view, end="\n\n", flush=True)
    if bot:
        print(f"It plays {_move_of(bot, view, seed)}.")
        return
    with common.progress_bar("advice"):
        advice = cardenvs.advise(view, judge, seed)
    print_advice(advice, view.game)


def _numbers(typed: str | None) -> list[Any] | None:
    from cardenvs.core.specs import parse_value

    return [*map(parse_value, re.findall(r"[^\s,;:/\[\]]+", typed))] if typed else None


def _move_of(bot: str, view: View, seed: int) -> str:
    from cardenvs.agents.faults import traceback_of
    from cardenvs.agents.seating import seated
    from cardenvs.agents.specs import parse_player
    from cardenvs.engine.rewinding import earlier_turns
    from cardenvs.games.state import any_from_a_diagram

    view.states_to_move()  # This raises unless the seat is to move.
    with seated([parse_player(bot, view.game)], [seed]) as (seat,):
        world = view.sampled_with(0, 1)
        # It may keep what it sees at each turn.
        if not (seat.takes_batches or seat.listens or any_from_a_diagram(world)):
            seat.ask_about(earlier_turns(view.game, world))
        actions, faults = seat.ask_about(world)
    if faults:
        fault = faults[0]
        if own_frames := traceback_of(fault):  # It is still raised, for a debugger.
            sys.excepthook = functools.partial(_print_only, own_frames)
        raise fault
    return view.game.action_names[int(actions[0])]


def _print_only(text: str, *_: object) -> None:
    print(text, file=sys.stderr)
