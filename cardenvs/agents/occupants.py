"""An agent in its seat at many tables at once. Whatever it does wrong comes back as an answer."""

import contextlib
from collections.abc import Sequence
from functools import partial

from cardenvs.agents.agent import Agent
from cardenvs.agents.compiled import CompiledAgent
from cardenvs.agents.faults import FAULTS, Answer, despite_faults
from cardenvs.agents.listeners import Listener, OneForEachMatch, keeps_state, unwrapped
from cardenvs.agents.scoped import ScopedAgent
from cardenvs.core.types import Ints
from cardenvs.engine.events import Story
from cardenvs.engine.inputs import as_action, as_actions
from cardenvs.engine.views import View


class Occupant:
    def __init__(self, agent: Agent) -> None:
        self.scope: contextlib.AbstractContextManager[None] = contextlib.nullcontext()
        if isinstance(agent, ScopedAgent):  # Entered once a batch, not once a move.
            self.scope, agent = agent.scope, agent.agent
        if keeps_state(agent) and not isinstance(agent, Listener):
            agent = OneForEachMatch(agent)
        self.agent = agent
        self.listens = isinstance(agent, Listener)
        self.remembers_moves = self.listens and not isinstance(unwrapped(agent), CompiledAgent)
        """Then nothing that it is shown can be taken back. Ours only get to know their rivals."""

    def answer(self, views: View, stories: Sequence[Story]) -> Sequence[Answer] | Ints:
        """For each table. Only an occupant that listens needs the stories."""
        agent = self.agent
        with self.scope:
            if isinstance(agent, Listener):
                for story in stories:
                    story.finish = partial(self._finish, agent)
                return agent.answer(views, stories)
            if type(agent).choose_batch is Agent.choose_batch:
                return self._one_by_one(views)
            try:
                return as_actions(views.game, agent.act(views), len(views))
            except FAULTS as fault:
                batch_fault = fault
            # Find the tables that made the batch fail. If none fails alone, blame the first.
            answers = self._one_by_one(views)
            if not any(isinstance(answer, BaseException) for answer in answers):
                answers[0] = batch_fault
            return answers

    def reseed(self, seed: int | None) -> None:
        with self.scope:
            self.agent.reseed(seed)

    def close(self) -> None:
        with self.scope:
            despite_faults(self.agent.close)

    def _finish(self, listener: Listener, story: Story) -> None:
        with self.scope:  # A fault here costs nothing: the match is over.
            despite_faults(partial(listener.finish, story))

    def _one_by_one(self, views: View) -> list[Answer]:
        agent, game, answers = self.agent, views.game, list[Answer]()
        choose = agent.choose if type(agent).act is Agent.act else agent.act
        for view in views:
            try:
                answers.append(as_action(game, choose(view)))
            except FAULTS as fault:
                answers.append(fault)
        return answers
