"""Agents that follow the events of each match that they play."""

import contextlib
import copy
import os
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeAlias

from cardenvs.agents.agent import Agent
from cardenvs.core.errors import CardEnvsError
from cardenvs.core.streams import key_for, seed_for
from cardenvs.engine.events import Story
from cardenvs.engine.inputs import as_action
from cardenvs.engine.views import View

Answer: TypeAlias = int | BaseException
"""An action, which may yet be illegal, or what went wrong instead."""

_LONGEST_CAUSE = 600
_OUR_CODE = f"{Path(__file__).parent.parent}{os.sep}"


def attempt(choose: Callable[[], object]) -> Answer:
    try:
        return as_action(choose())
    except (Exception, SystemExit) as fault:
        return fault


def despite_faults(call: Callable[[], object]) -> None:
    """For calls into a bot where no move depends on the outcome."""
    with contextlib.suppress(Exception, SystemExit):
        call()


def describe(fault: BaseException) -> str:
    if isinstance(fault, CardEnvsError):
        return str(fault)[:_LONGEST_CAUSE]
    frames = traceback.extract_tb(fault.__traceback__)
    # The bot's own code starts where ours ends, and ends where any library's starts.
    paths = [frame.filename for frame in frames if not frame.filename.startswith(_OUR_CODE)]
    own = [frame for frame in frames if frame.filename in paths[:1]]
    where = f" at {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""
    return f"raised {fault!r}"[:_LONGEST_CAUSE] + where


class Listener(Agent):
    """Plays many matches at once, knowing each by its story."""

    def answer(self, views: View, stories: Sequence[Story]) -> list[Answer]:
        raise NotImplementedError

    def finish(self, story: Story) -> None:
        """Hear the last events of a match in which this listener has moved."""


class OneForEachMatch(Listener):
    """An agent that keeps state, copied for each match."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self.reseed(None)

    def reseed(self, seed: int | None) -> None:
        self._key, self._copies = key_for(seed, "copies"), 0

    def answer(self, views: View, stories: Sequence[Story]) -> list[Answer]:
        return [attempt(partial(self._act, *each)) for each in zip(views, stories, strict=True)]

    def finish(self, story: Story) -> None:
        try:
            story.notes.observe(story.news())
        finally:
            story.notes.close()

    def _act(self, view: View, story: Story) -> object:
        if story.listener is None:
            story.notes = copy.deepcopy(self._agent)
            story.listener = self
            story.notes.reseed(seed_for(self._key, self._copies))
            self._copies += 1
            story.notes.start(view.game, story.seat)
        story.notes.observe(story.news())
        return story.notes.act(view)


def for_many_tables(agent: Agent) -> Agent:
    keeps_state = type(agent).start is not Agent.start or type(agent).observe is not Agent.observe
    return OneForEachMatch(agent) if keeps_state and not isinstance(agent, Listener) else agent
