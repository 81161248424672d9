"""The front end of 3-6-9, in compiled code and in torch, against a plain twin."""

import numpy as np
import pytest
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

import cardenvs
from cardenvs import OptionError
from cardenvs.agents.networks import live_ranks
from cardenvs.engine.kernels import reading
from cardenvs.engine.templates import kernels_for
from cardenvs.training import LiveRanks, train
from cardenvs.training.network.suits import TorchSuits

SUITS = "CDHS"
every_table_size = pytest.mark.parametrize("players", [3, 4, 5])


def positions(players, tables=6):
    """Batches from every move of a deal, and from the first moves of the next."""
    batch = cardenvs.make_batch("369", tables, seed=players, players=players)
    batch.reset()
    for _ in range(60):
        yield batch.view()
        batch.step(batch.random_actions())


def plain_front_end(view):
    """The fields by name, as sets of places or as numbers, and the runs of touching cards."""
    hand, others, live = view.hand, view.unseen, view.hand + view.unseen
    table = [card for _, card in view.trick]
    taking = [card for card in live if table and view.would_win(card)]

    def placed(cards, among, sign):
        return {
            13 * SUITS.index(card.suit)
            + sum(c.suit == card.suit and sign * (c.strength - card.strength) > 0 for c in among)
            for card in cards
        }

    def lengths(cards):
        counts = [sum(card.suit == suit for card in cards) for suit in SUITS]
        return {13 * suit + count - 1 for suit, count in enumerate(counts) if count}

    def threes(cards):
        return [card for card in cards if card.rank == "3"]

    def suits(cards):
        return {SUITS.index(card[-1]) for card in cards}

    seats = [(view.seat + places) % view.game.players for places in range(view.game.players)]
    fields = {
        "by_higher": placed(hand, live, 1),
        "by_lower": placed(hand, live, -1),
        "beaten_by": placed(hand, others, 1),
        "beats": placed(hand, others, -1),
        "taking": placed(taking, live, 1),
        "live_threes": placed(threes(live), live, 1),
        "held": lengths(hand),
        "out": lengths(others),
        "live": lengths(live),
        "suit_led": suits(table[:1]),
        "own_threes": suits(threes(hand)),
        "other_threes": suits(threes(others)),
        "table_threes": suits(threes(table)),
        "tricks_left": view.tricks_left,
        "deals_left": view.game.fixed_deals - view.deals_played,
        "winning": seats.index(view.states["winning"][0]),
        "on_table": len(table),
        "at_stake": len(threes(table)),
        "most_tricks": view.tricks[view.seat] + len(hand),
        "voids": [suits(view.voids[seat]) for seat in seats],
        "tricks": [view.tricks[seat] for seat in seats],
        "score": [view.scores[seat] for seat in seats],
        "threes": [len(view.threes[seat]) for seat in seats],
    }
    runs, last = [], None
    for card in sorted(live, key=lambda card: (card.suit, card.strength)):
        kind = (card.suit, card in taking) if card in hand and card.rank != "3" else None
        if kind and kind == last:
            runs[-1].append(card)
        elif card in hand:
            runs.append([card])
        last = kind
    return fields, {card: placed(run[:1], live, 1).pop() for run in runs for card in run}


def decoded(features, players):
    def plain(value):
        is_set = value.dtype == bool and value.ndim == 1
        return (
            set(np.flatnonzero(value)) if is_set else [*map(plain, value)] if value.ndim else value
        )

    return {name: plain(x) for name, x in live_ranks.layout(players).decode(features).items()}


def random_network(players, width=64):
    torch.manual_seed(0)
    network = TorchSuits(cardenvs.make_game("369", players=players), width, 2, live_ranks=True)
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.15)
    return network


@every_table_size
def test_both_front_ends_agree_with_the_plain_one(players):
    compiled, in_torch = (
        random_network(players).to_model().suits(),
        LiveRanks(f"369:players={players}"),
    )
    touching = 0
    for views in positions(players):
        features, places = (each.numpy() for each in in_torch(torch.tensor(views.observation)))
        distinct = np.empty(len(views), np.int64)
        kernels_for(views.game)[reading.write_distinct](
            views.states_to_move(), distinct, np.empty(6, bool)
        )
        for row, view in enumerate(views):
            fields, outputs = plain_front_end(view)
            compiled.outputs(view)
            for made, read in (
                (features[row], places[row]),
                (compiled.packed.features, compiled.packed.output_of),
            ):
                assert decoded(made, players) == fields
                assert {card: read[view.game.action(card)] for card in view.hand} == outputs
            lowest = {outputs[card]: card for card in view.legal[::-1]}
            assert view.game.actions_in(int(distinct[row])) == sorted(
                lowest.values(), key=view.game.action
            )
            touching += len(view.legal) - len(lowest)
    assert touching > 100


@every_table_size
def test_hidden_cards_change_nothing(players):
    compiled, rng = random_network(players).to_model().suits(), np.random.default_rng(0)
    for views in positions(players, tables=1):
        worlds, seen = views.sample(rng, 4), set()
        for row in range(len(worlds)):
            # The kernel is given the whole state, as it is in a search.
            whole = cardenvs.View._of(views.game, worlds[row].states.copy(), False, True)
            logits, values = compiled.outputs(whole)
            seen.add((compiled.packed.features.tobytes(), logits.tobytes(), values.tobytes()))
        assert len(seen) == 1


@every_table_size
def test_the_compiled_network_has_torchs_outputs_and_gradients(players):
    network, views = random_network(players), list(positions(players))
    observations, masks = (
        torch.tensor(np.vstack([getattr(each, name) for each in views]))
        for name in ("observation", "action_mask")
    )
    errors = []
    for rows in torch.arange(len(masks)).chunk(6):
        seen, legal = observations[rows], masks[rows]
        logits, values = network(seen)
        by_torch = torch.where(legal != 0, logits, -1e8).log_softmax(1), values[:, 0]
        logs, _, values = network.evaluate(seen, legal)
        weights, found = torch.randn(legal.shape) * legal, []
        for each_logs, each_values in by_torch, (logs, values):
            loss = (each_logs * weights).sum() + each_values.square().sum()
            found.append(
                [each_logs * legal, each_values, *torch.autograd.grad(loss, network.parameters())]
            )
        errors.append(max((a - b).norm() / (a.norm() + 1e-3) for a, b in zip(*found, strict=True)))
    # Rounding may put a unit of one row on the other side of its kink.
    assert sorted(errors)[-2] < 2e-4 and max(errors) < 0.1


def test_touching_cards_share_their_probability_and_every_search_values_them_alike():
    view = cardenvs.position("369", hand="AC KC QC 4C 3C 2C 9D 8D AH 7H 5S 4S 3S")
    runs = [["QC", "KC", "AC"], ["4C"], ["3C"], ["2C"], ["8D", "9D"], ["AH"], ["4S", "5S"], ["3S"]]
    figures = [cardenvs.make_agent("net:temperature=9", "369").probabilities(view)]
    for search in "montecarlo:worlds=501", "ismcts", "champion:worlds=20":
        figures.append(cardenvs.make_agent(search, "369", 0).values(view))
    assert (figures[0][view.action_mask != 0] > 0).all()
    for by_action in figures:
        by_run = [{by_action[view.game.action(card)] for card in run} for run in runs]
        assert {len(each) for each in by_run} == {1} and len(set.union(*by_run)) == len(runs)


class Extractor(BaseFeaturesExtractor):
    def __init__(self, space):
        ranks = LiveRanks("369")
        super().__init__(space, ranks.size + 52)
        self.ranks = ranks

    def forward(self, observations):
        features, places = self.ranks(observations)
        return torch.cat([features, places / 52], 1)


def test_a_users_policy_with_the_front_end_trains_and_is_kept(tmp_path):
    options = {
        "policy": MaskableActorCriticPolicy,
        "policy_kwargs": {"features_extractor_class": Extractor},
    }
    quick = {"evaluation_matches": 2, "judges": ["random"], "rungs": []}
    tuning = {"num_envs": 8, "n_steps": 8}
    assert train(
        "369", tmp_path / "run", steps=64, tuning=tuning, **options, **quick
    ).model.exists()


def test_66_has_no_such_front_end(tmp_path):
    with pytest.raises(OptionError, match="live_ranks is for 3-6-9"):
        train("66", tmp_path / "run", tuning={"live_ranks": True})
