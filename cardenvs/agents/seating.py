"""Creating seats for players, with seeded generators and any time limit."""

import contextlib
import dataclasses
import secrets
from collections.abc import Generator, Iterator, Sequence

from cardenvs.agents.hosted.external import DEFAULT_SECONDS_A_MOVE, ExternalAgent
from cardenvs.agents.hosted.python_process import HostedAgent, load_kernels
from cardenvs.agents.player import Origin, Player, import_torch_for
from cardenvs.agents.probes import SEED, digests_of_play
from cardenvs.agents.seat import Seat
from cardenvs.core.errors import BotError
from cardenvs.core.global_generators import preserving_global_generators, seed_for_seats
from cardenvs.core.user_code.scopes import ONE_AT_A_TIME
from cardenvs.core.versions import Versioned


@contextlib.contextmanager
def seated(
    players: Sequence[Player], seeds: Sequence[int], seconds_a_move: float | None = None
) -> Iterator[list[Seat]]:
    """Yield a seat for each player, and close them all after the block.

    The seeds also fix the global random generators, which users' bots may draw from.
    """
    with contextlib.ExitStack() as stack:
        if borrows := any(player.runs_users_python for player in players):
            import_torch_for([] if seconds_a_move else players)
            stack.enter_context(ONE_AT_A_TIME)
            stack.enter_context(preserving_global_generators())
            seed_for_seats(*seeds, stage="loading")
        seats = []
        for player, seed in zip(players, seeds, strict=True):
            seats.append(seat := _seat(player, seed, seconds_a_move))
            stack.callback(seat.close)
        if borrows:  # Seed again, since a bot's file may have seeded the generators as it loaded.
            seed_for_seats(*seeds, stage="playing")
        yield seats


def _seat(player: Player, seed: int, seconds_a_move: float | None) -> Seat:
    """Make a seat. Under a time limit, its agent runs in a process that can be stopped."""
    if not seconds_a_move or player.is_instant:
        return Seat(player, seed)
    if player.origin is not Origin.PROGRAM:
        return Seat(player, seed, HostedAgent(player, seed, seconds_a_move))
    program = player.agent(seed)
    assert isinstance(program, ExternalAgent)
    program.seconds_a_move = seconds_a_move
    return Seat(player, seed, program)


def try_out(player: Player, seconds_a_move: float | None = None, warm_up: bool = False) -> None:
    """Raise before any play if the agent cannot start. With `warm_up`, also load its kernels."""
    for limit in dict.fromkeys((None, seconds_a_move)):
        with seated([player], [0], limit) as (seat,):
            try:
                seat.launch()
            except BotError as error:
                raise BotError(f"{player.name} {error}") from None
            if warm_up:
                load_kernels(seat)


def versioned(player: Player, seconds_a_move: float | None = None) -> Versioned:
    """Return what identifies this version of the player.

    Built-in agents and models are identified by their options and weights, and other bots also by
    their files and their play.
    """

    def behave() -> Generator[str, None, None]:
        with seated([player], [SEED], seconds_a_move) as (seat,):
            yield from digests_of_play(seat)

    def behave_elsewhere() -> Generator[str, None, None]:
        own = dataclasses.replace(player, token=secrets.token_hex())  # So it has its own process.
        agent = HostedAgent(
            own, SEED, seconds_a_move or DEFAULT_SECONDS_A_MOVE, bool(seconds_a_move)
        )
        with contextlib.closing(Seat(player, SEED, agent)) as seat:
            yield from digests_of_play(seat)

    if player.origin is Origin.OURS:
        return Versioned(player.settings)
    elsewhere = behave_elsewhere if player.runs_users_python else None
    return Versioned(player.settings, player.sources, player.words, behave, True, elsewhere)
