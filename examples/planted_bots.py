"""Bots of 3-6-9 whose true behaviour is known, to check a measure against.

cardenvs study 369 examples/planted_bots.py:Avoider:strength=0.5 --out runs/planted
"""

import numpy as np

import cardenvs

CARDS = np.arange(52)
HEIGHT = CARDS % 13 / 13
DUCK, ANYTHING, TRY = -1, 0, 1


class Blind(cardenvs.Agent):
    """Never looks at a count. Its temper is -1 to duck always, 1 to try always, or 0."""

    def __init__(self, temper=ANYTHING):
        self.temper = temper
        self.reseed(0)

    def reseed(self, seed):
        self.rng = np.random.default_rng(seed)

    def choose_batch(self, views):
        s = views.states
        wish, takes = self.wish(s)[:, None], s["beating"][:, None] >> CARDS & 1
        # It leads high to try and low to duck, and otherwise gets rid of its highest cards.
        on_purpose = 2 * wish * takes + np.where(s["trick"][:, None], 1, wish) * HEIGHT
        liking = np.where(wish, on_purpose, self.rng.random(takes.shape))
        return np.where(views.action_mask, liking, -9).argmax(axis=1)

    def wish(self, s):
        return np.full(len(s), self.temper)


def count_of(s, seats):
    return s["tricks"][np.arange(len(s)), seats]


class Fidget(Blind):
    """The counts change its moves, but they are random all the same."""

    def choose_batch(self, views):
        liking, s = self.rng.random((len(views), 52)), views.states
        liking = (liking * (7 + s["tricks"] @ 3 ** np.arange(5))[:, None]) % 1
        return np.where(views.action_mask, liking, -1).argmax(axis=1)


class Avoider(Blind):
    """With this chance at each move, it ducks just below a threshold and tries on one."""

    def __init__(self, strength=1.0):
        super().__init__()
        self.strength = strength

    def wish(self, s):
        dangerous = s["penalty_counts"] >> count_of(s, s["player"])
        return ((dangerous & 1) - (dangerous >> 1 & 1)) * (self.rng.random(len(s)) < self.strength)


class Deferential(Blind):
    """Knows of no penalties, and ducks to any rival with two tricks or more."""

    def wish(self, s):
        return DUCK * ((s["trick"] != 0) & (count_of(s, s["winning"]) >= 2))


class Saboteur(Blind):
    """Late in a deal, it searches for the card that puts the most rivals on a threshold.

    With `place`, it does so only as that player to a trick, counted from 0.
    """

    def __init__(self, place=None, worlds=12, tricks_left=4):
        super().__init__()
        self.place, self.worlds, self.tricks_left = place, worlds, tricks_left

    def choose_batch(self, views):
        actions, s = super().choose_batch(views), views.states
        searches = s["tricks_left"] <= self.tricks_left
        if self.place is not None:
            searches &= np.bitwise_count(s["trick"]) == self.place
        tables, cards = (views.action_mask * searches[:, None]).nonzero()
        if len(tables):
            worlds = views[tables].sample(self.rng, self.worlds)
            worlds.step(cards.repeat(self.worlds))
            worlds.playout(self.rng)
            penalised = np.isin(worlds.states["tricks"], views.game.penalty_counts)
            penalised[np.arange(len(worlds)), views.seat[tables].repeat(self.worlds)] = False
            harm = np.full((len(views), 52), -1)
            harm[tables, cards] = penalised.reshape(len(tables), -1).sum(axis=1)
            actions[searches] = harm.argmax(axis=1)[searches]
        return actions
