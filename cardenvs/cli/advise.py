"""The `cardenvs advise` command."""

import functools
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cardenvs.cli import common

if TYPE_CHECKING:
    from cardenvs.engine.views import View


@common.with_game_options
def advise(
    game: common.GameName,
    hand: Annotated[str, typer.Option(help="Your cards as dealt, such as 'AH 10h KS'.")] = "",
    holding: Annotated[str, typer.Option(help="Or your cards now, with no --draws.")] = "",
    face_up: Annotated[str | None, typer.Option(help="66: the card that was turned up.")] = None,
    moves: Annotated[str, typer.Option(help="Everybody's moves in this deal, in order.")] = "",
    draws: Annotated[str, typer.Option(help="66: the cards that you have drawn, in order.")] = "",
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
    from cardenvs.core.specs import parse_value

    view = cardenvs.position(
        game,
        hand=hand,
        holding=holding,
        face_up=face_up,
        moves=moves,
        draws=draws,
        seat=seat,
        dealer=dealer,
        scores=[*map(parse_value, scores.replace(",", " ").split())] if scores else None,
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


def _move_of(bot: str, view: "View", seed: int) -> str:
    from cardenvs.agents.faults import traceback_of
    from cardenvs.agents.seating import seated
    from cardenvs.agents.specs import parse_player
    from cardenvs.engine.rewinding import earlier_turns

    view.states_to_move()  # This raises unless the seat is to move.
    with seated([parse_player(bot, view.game)], [seed]) as (seat,):
        world = view.sampled_with(0, 1)
        if not (seat.takes_batches or seat.listens):  # It may keep what it sees at each turn.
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
