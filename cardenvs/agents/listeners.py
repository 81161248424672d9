"""Agents that follow the events of each match that they play."""

import copy
from collections.abc import Sequence

from cardenvs.agents.agent import Agent
from cardenvs.agents.faults import FAULTS, Answer
from cardenvs.agents.misinformed import Misinformed
from cardenvs.core.streams import key_for, seed_for
from cardenvs.engine.events import Story
from cardenvs.engine.inputs import as_action
from cardenvs.engine.views import View


class Listener(Agent):
    """Plays many matches at once, knowing each by its story."""

    def answer(self, views: View, stories: Sequence[Story]) -> list[Answer]:
        raise NotImplementedError

    def finish(self, story: Story) -> None:
        """Hear the last events of a match in which this listener has moved."""


class OneForEachMatch(Listener):
    """An agent that keeps state, copied for each match."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.reseed(None)

    def reseed(self, seed: int | None) -> None:
        self._key, self._copies = key_for(seed, "copies"), 0

    def answer(self, views: View, stories: Sequence[Story]) -> list[Answer]:
        return [self._answer(*each) for each in zip(views, stories, strict=True)]

    def load_kernels(self, view: View) -> None:
        self.agent.load_kernels(view)

    def finish(self, story: Story) -> None:
        try:
            story.notes.observe(story.news())
        finally:
            story.notes.close()

    def _answer(self, view: View, story: Story) -> Answer:
        try:
            if story.notes is None:
                story.notes = copy.deepcopy(self.agent)
                story.notes.reseed(seed_for(self._key, self._copies))
                self._copies += 1
                story.notes.start(view.game, story.seat)
            story.notes.observe(story.news())
            return as_action(view.game, story.notes.act(view))
        except FAULTS as fault:
            return fault


def unwrapped(agent: Agent) -> Agent:
    """The agent that makes the moves."""
    while isinstance(agent, Misinformed | OneForEachMatch):
        agent = agent.agent
    return agent


def keeps_state(agent: Agent) -> bool:
    agent = unwrapped(agent)
    return type(agent).start is not Agent.start or type(agent).observe is not Agent.observe
