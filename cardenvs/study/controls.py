"""Controls: players like those studied, but which know of no penalties."""

from cardenvs.agents.baselines import RandomAgent
from cardenvs.agents.compiled import CompiledAgent
from cardenvs.agents.networks.models import ModelAgent
from cardenvs.agents.player import Origin, Player
from cardenvs.agents.player_kinds import model_player
from cardenvs.agents.seating import try_out
from cardenvs.agents.specs import AgentSpec, parse_player
from cardenvs.agents.wrappers import unwrapped
from cardenvs.core.errors import OptionError
from cardenvs.core.specs import parse_spec, write_spec
from cardenvs.games.protocol import Game


def own_control(player: Player) -> Player | None:
    if not player.kind:
        return None
    kind, options = parse_spec(player.name)
    blind = write_spec(kind, options | {"penalty_counts": None})
    return None if "model" in options else parse_player(blind, player.game)


def as_control(spec: AgentSpec, game: Game) -> Player:
    """Parse a control, and refuse what is known to mind the penalties. Others go on trust."""
    player = parse_player(spec, game)
    if isinstance(spec, ModelAgent):
        player = model_player(player.name, game, spec.model, {"temperature": spec.temperature})
    if player.model and not player.kind:
        player = model_player(
            player.name, game, player.model, {**player.options, "other_rules": True}
        )
    if player.origin in (Origin.OURS, Origin.OUR_OBJECT):
        agent = unwrapped(player.agent(0))
        if isinstance(agent, CompiledAgent) and not isinstance(agent, RandomAgent):
            # A network knows the counts that it was trained under, whatever it is told.
            known = agent.model.game if hasattr(agent, "model") else agent.game
            if {*known.options["penalty_counts"]} & {*game.options["penalty_counts"]}:
                raise OptionError(
                    f"{player.name} is no control, since it knows of the penalties: give a "
                    "built-in agent penalty_counts=none, or train a twin with --penalty-counts none"
                )
    try_out(player)
    return player
