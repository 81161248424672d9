"""Creating seats for players, with seeded generators and any time limit."""

import contextlib
import dataclasses
import secrets
import sys
from collections.abc import Generator, Iterator, Sequence
from functools import partial

from cardenvs.agents.hosted.external import DEFAULT_SECONDS_A_MOVE, ExternalAgent
from cardenvs.agents.hosted.python_process import HostedAgent, fork_server, load_kernels
from cardenvs.agents.logs import RoutedStream, Speaking, is_capturing, write_as
from cardenvs.agents.player import Origin, Player, import_torch_for
from cardenvs.agents.probes import SEED, digests_of_play
from cardenvs.agents.seat import Seat
from cardenvs.core.errors import BotError, OptionError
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
            if is_capturing():
                stack.enter_context(contextlib.redirect_stderr(RoutedStream(sys.stderr)))
        seats = []
        for player, seed in zip(players, seeds, strict=True):
            seats.append(seat := _seat(player, seed, seconds_a_move))
            stack.callback(seat.close)
        if borrows:  # Seed again, since a bot's file may have seeded the generators as it loaded.
            seed_for_seats(*seeds, stage="playing")
        yield seats


def _seat(player: Player, seed: int, seconds_a_move: float | None) -> Seat:
    """Make a seat. Under a time limit, its agent runs in a process that can be stopped."""
    if player.origin is Origin.PROGRAM:
        program = player.agent(seed)
        assert isinstance(program, ExternalAgent)
        program.seconds_a_move = seconds_a_move or program.seconds_a_move
        program.log = partial(write_as, player.token)
        return Seat(player, seed, program)
    if seconds_a_move and not player.is_instant:
        return Seat(player, seed, HostedAgent(player, seed, seconds_a_move))
    if not (player.runs_users_python and is_capturing()):
        return Seat(player, seed)
    with Speaking(player.token, contextlib.nullcontext()):
        seat = Seat(player, seed)
    seat.scope = Speaking(player.token, seat.scope)
    return seat


def try_out(player: Player, seconds_a_move: float | None = None, warm_up: bool = False) -> None:
    """Raise before any play if the agent cannot start. With `warm_up`, also load its kernels.

    Under a time limit it loads in its own process first, where a hang or a crash does no harm.
    Loading it here as well then reads its modules once for the whole run.
    """
    limits = (seconds_a_move, None) if player.runs_users_python else (None, seconds_a_move)
    for limit in dict.fromkeys(limits):
        with seated([player], [0], limit) as (seat,):
            try:
                if isinstance(seat.agent, HostedAgent) and seat.agent.fault_in_loading:
                    raise seat.agent.fault_in_loading
                seat.launch()
            except BotError as error:
                if isinstance(error, OptionError):
                    raise OptionError(str(error)) from None
                cause = str(error)
                says_who = " could not be loaded: " in cause
                raise BotError(cause if says_who else f"{player.name} {cause}") from None
            if warm_up:
                load_kernels(seat)


def versioned(player: Player, seconds_a_move: float | None = None) -> Versioned:
    """Return what identifies this version of the player.

    Built-in agents and models are identified by their options and weights, and other bots also by
    their files and their play.
    """

    def behave() -> Generator[str]:
        with seated([player], [SEED], seconds_a_move) as (seat,):
            yield from digests_of_play(seat)

    def behave_elsewhere() -> Generator[str]:
        own = dataclasses.replace(player, token=secrets.token_hex())  # So it has its own process.
        limit, warms_up = seconds_a_move or DEFAULT_SECONDS_A_MOVE, bool(seconds_a_move)
        with contextlib.closing(fork_server(player.game)) as server:
            agent = HostedAgent(own, SEED, limit, warms_up, server)
            with contextlib.closing(Seat(player, SEED, agent)) as seat:
                yield from digests_of_play(seat)

    if player.origin is Origin.OURS:
        return Versioned(player.settings)
    elsewhere = behave_elsewhere if player.runs_users_python else None
    return Versioned(player.settings, player.sources, player.words, behave, True, elsewhere)
