"""Kept runs and findings know `heuristic` by its name alone, so its moves must never change."""

import zlib

import pytest

import cardenvs


def digest_of_its_moves(players):
    batch = cardenvs.make_batch("369", 500, players=players, seed=0)
    batch.reset()
    agent, digest = cardenvs.make_agent("heuristic", batch.game), 0
    for move in range(players * batch.game.hand_size):
        actions = agent.act(batch.view())
        digest = zlib.crc32(actions.tobytes(), digest)
        batch.step(actions if move % 3 else batch.random_actions())
    return digest


@pytest.mark.parametrize(("players", "digest"), [(3, 2104152917), (4, 1815827438), (5, 3358755548)])
def test_it_moves_as_in_every_release(players, digest):
    assert digest_of_its_moves(players) == digest
