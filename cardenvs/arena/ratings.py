"""Bradley-Terry ratings, for games of two players."""

import math

import numpy as np
from scipy.special import expit

from cardenvs.core.statistics import Estimate, Moments, Scale, standard_error
from cardenvs.core.types import Floats

ELO_PER_LOGIT = 400 / math.log(10)
_NEWTON_STEPS = 200
_CONVERGED = 1e-12
_EVEN_GAME_VARIANCE = 0.25


def bradley_terry(wins: Moments, scale: Scale) -> list[Estimate]:
    """Fit Elo-scale ratings, centred on 0, where each pair plays two games a block.

    Each pair also gets one imaginary drawn game, which keeps the ratings finite after a sweep.
    The intervals come from the spread between blocks, real and imaginary, and reach further away
    from 0 than towards it.
    """
    entrants = len(wins.sums)
    others = 1 - np.eye(entrants)
    games_each = 2 * wins.blocks * (entrants - 1)
    won, games = games_each * wins.means + (entrants - 1) / 2, (2 * wins.blocks + 1) * others
    strength = np.zeros(entrants)
    for _ in range(_NEWTON_STEPS):
        chances = expit(strength[:, np.newaxis] - strength)
        variances = others * chances * (1 - chances)
        inverse = np.linalg.pinv(_laplacian(games * variances), 1e-12, hermitian=True)
        step = inverse @ (won - (games * chances).sum(axis=1))
        strength += np.clip(step, -1, 1)
        if np.abs(step).max() < _CONVERGED:
            break
    strength -= strength.mean()
    imaginary = standard_error(0, wins.blocks, scale.swing) ** 2 / (entrants - 1)

    def reach(weights: Floats) -> Floats:
        """Return each interval's reach to one side, weighting the pairs' imaginary blocks."""
        covariance = wins.covariance + imaginary * _laplacian(weights)
        spread = games_each**2 * covariance + _laplacian(others / 2)
        errors: Floats = np.sqrt(np.diag(inverse @ spread @ inverse))
        return scale.critical_value(wins.blocks) * errors

    # In a lopsided pair, a few more upsets move the ratings far less than a few fewer do.
    inward, outward = reach(variances / _EVEN_GAME_VARIANCE), reach(others)
    down, up = np.where(strength > 0, [inward, outward], [outward, inward])
    bounds = ELO_PER_LOGIT * np.array([strength, strength - down, strength + up])
    return [Estimate(*each) for each in bounds.T.tolist()]


def _laplacian(weights: Floats) -> Floats:
    result: Floats = np.diag(weights.sum(axis=1)) - weights
    return result
