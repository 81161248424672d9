"""What a seat needs of an agent that plays in another process."""

from collections.abc import Sequence

from cardenvs.agents.agent import Agent
from cardenvs.agents.faults import Answer
from cardenvs.engine.events import Story
from cardenvs.engine.views import View


class RemoteAgent(Agent):
    """It knows each match by its story, and its faults come back as answers."""

    listens = True
    takes_batches = True

    def launch(self) -> object:
        """Start the process now, so that no move is charged for it."""
        raise NotImplementedError

    def answer(self, views: View, stories: Sequence[Story]) -> list[Answer]:
        raise NotImplementedError

    def finish(self, story: Story) -> None:
        """Hear the last events of a match in which it has moved."""
        raise NotImplementedError
