"""The `Agent` interface, which every bot implements."""

from typing import Any

import numpy as np

from cardenvs.core.checks import shown
from cardenvs.core.errors import OptionError, OutOfOrderError
from cardenvs.core.types import Ints
from cardenvs.engine.actions import NO_ACTION
from cardenvs.engine.events import Event
from cardenvs.engine.inputs import as_action, as_actions
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game


def check_view(view: object) -> None:
    if not isinstance(view, View):
        raise OptionError(f"An agent acts on a view, such as env.view(), not {shown(view)}")


class Agent:
    """The base class of bots.

    Override `choose` to play one table at a time, or `choose_batch` to play many.
    """

    def act(self, view: View) -> Any:
        """Return an action for a single view, or an array of actions for a batch view.

        Where a batch holds a finished deal, as worlds can, the action is -1.
        """
        check_view(view)
        if not view.all_to_move:
            return self._act_around_finished_deals(view)
        if view.single:
            return as_actions(view.game, self.choose_batch(view.as_batch()), 1).item()
        return as_actions(view.game, self.choose_batch(view), len(view))

    def choose(self, view: View) -> int | str:
        """Return a legal action, by name or number, for the view of one seat that is to move."""
        if type(self).choose_batch is Agent.choose_batch:
            raise NotImplementedError(f"{type(self).__name__} must define choose or choose_batch")
        return int(as_actions(view.game, self.choose_batch(view.as_batch()), 1)[0])

    def choose_batch(self, views: View) -> Ints:
        """Return a legal action for each table of a batch view."""
        return np.array([as_action(views.game, self.choose(view)) for view in views], np.int64)

    def reseed(self, seed: int | None) -> None:
        """Restart any random stream. Seeded environments and the arena call this."""

    def start(self, game: Game, seat: int) -> None:
        """Prepare for a new match.

        An agent that overrides this or `observe` is copied for each match.
        """

    def observe(self, events: list[Event]) -> None:
        """Receive the seat's new events. This is called before each move and at the match's end."""

    def close(self) -> None:
        """Release any resources. The agent is not used after this."""

    def load_kernels(self, view: View) -> None:
        """Load whatever would slow the first move. `view` is a batch of one opening position."""

    def _act_around_finished_deals(self, view: View) -> Ints:
        live = ~view.states["deal_over"]
        remaining = view[live]
        if not remaining.all_to_move:
            raise OutOfOrderError("This is the view of a seat that is not to move")
        if view.single:
            raise OutOfOrderError("The episode is over, so there is nothing to choose")
        actions = np.full(len(view), NO_ACTION)
        if len(remaining):
            actions[live] = as_actions(view.game, self.choose_batch(remaining), len(remaining))
        return actions
