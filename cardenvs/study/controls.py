"""Controls: players like those studied, but which know of no penalties."""

from cardenvs.agents.baselines import RandomAgent
from cardenvs.agents.compiled import CompiledAgent
from cardenvs.agents.listeners import unwrapped
from cardenvs.agents.networks.models import ModelAgent
from cardenvs.agents.players.kinds import BuiltInPlayer, LivePlayer, ModelPlayer, Player
from cardenvs.agents.players.seating import try_out
from cardenvs.agents.players.specs import AgentSpec, parse_player
from cardenvs.core.errors import OptionError
from cardenvs.core.specs import parse_spec, write_spec
from cardenvs.games.protocol import Game


def own_control(player: Player) -> Player | None:
    if not isinstance(player, BuiltInPlayer):
        return None
    kind, options = parse_spec(player.name)
    blind = write_spec(kind, options | {"penalty_counts": None})
    return None if "model" in options else parse_player(blind, player.game)


def as_control(spec: AgentSpec, game: Game) -> Player:
    """Refuses what is known to mind the penalties. A user's own bot is taken on trust."""
    player = parse_player(spec, game)
    if isinstance(player, LivePlayer) and isinstance(bot := player.bot, ModelAgent):
        player = ModelPlayer(player.name, game, bot.model, {"temperature": bot.temperature})
    if isinstance(player, ModelPlayer):
        player = ModelPlayer(
            player.name, game, player.model, player.options | {"other_rules": True}
        )
    if isinstance(player, BuiltInPlayer | ModelPlayer | LivePlayer):
        agent = unwrapped(player.agent(0))
        if isinstance(agent, CompiledAgent) and not isinstance(agent, RandomAgent):
            # A network knows the counts that it was trained under, whatever it is told.
            told = player.believed_game if isinstance(player, BuiltInPlayer) else agent.game
            known = agent.model.game if hasattr(agent, "model") else told
            if {*known.options["penalty_counts"]} & {*game.options["penalty_counts"]}:
                raise OptionError(
                    f"{player.name} is no control, since it knows of the penalties: give a "
                    "built-in agent penalty_counts=none, or train a twin with --penalty-counts none"
                )
    try_out(player := player.frozen())
    return player
