"""The games as OpenSpiel sees them."""

import copy
import gc
import pickle

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import ismcts, mcts
from support import every_game, over, python, started

import cardenvs
import cardenvs.envs.open_spiel
from cardenvs import CardEnvsError, IllegalActionError, OptionError

SPECS = {
    "cardenvs_66": "66:max_deals=1",
    "cardenvs_66(rules=schnapsen)": "66:rules=schnapsen,max_deals=1",
    "cardenvs_66(rules=santase)": "66:rules=santase,max_deals=1",
    "cardenvs_66(rules=santase,must_beat=0,target=3,max_deals=4)": (
        "66:rules=santase,must_beat=false,target=3,max_deals=4"
    ),
    "cardenvs_369": "369:max_deals=1",
    "cardenvs_369(players=3,penalty_counts=3/)": "369:players=3,penalty_counts=3,max_deals=1",
    "cardenvs_369(players=5,penalty_counts=none,max_deals=2)": (
        "369:players=5,penalty_counts=none,max_deals=2"
    ),
}
every_description = pytest.mark.parametrize("description", SPECS)


def random_states(game, seed):
    """Every state of an episode. Closes are rare, so that deals of 66 reach their later stages."""
    state, rng = game.new_initial_state(), np.random.default_rng(seed)
    while not state.is_terminal():
        yield state
        action = rng.choice(state.legal_actions())
        if state.action_to_string(action) == "close":
            action = rng.choice(state.legal_actions())
        state = state.child(action)
    yield state


def knowledge(state, seat):
    return (
        state.information_state_string(seat),
        state.information_state_tensor(seat),
        state.observation_string(seat),
        state.observation_tensor(seat),
        state.current_player() == seat and state.legal_actions(),
        state.current_player(),
        state.returns(),
    )


def moves(state):
    return [(each.player, each.action) for each in state.full_history() if each.player >= 0]


@every_description
def test_open_spiel_accepts_it(description):
    game = pyspiel.load_game(description)
    assert game.rules == cardenvs.make_game(SPECS[description])
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)


@every_description
def test_it_plays_as_the_aec_environment_does(description):
    game = pyspiel.load_game(description)
    rules, size = game.rules, game.rules.hand_size
    for seed in range(3):
        *_, last = states = list(random_states(game, seed))
        dealer, *cards = (each.action for each in last.full_history() if each.player < 0)
        deals = [
            {
                "hands": deck[: size * rules.players].reshape(-1, size).tolist(),
                "stock": deck[size * rules.players :].tolist(),
            }
            for deck in np.array(rules.deck.names)[cards].reshape(-1, len(rules.card_numbers))
        ]
        env = started(rules, options={"dealer": dealer - len(rules.deck), "deals": deals})
        earned = np.zeros(rules.players)
        for state, action in zip(states, last.history(), strict=False):
            if not state.is_chance_node():
                seen = env.last()[0]
                assert env.agent_selection == f"player_{state.current_player()}"
                assert state.legal_actions_mask() == seen["action_mask"].tolist()
                assert state.observation_tensor()[rules.players :] == seen["observation"].tolist()
                env.step(action)
                earned += list(env.rewards.values())
        assert over(env) and last.returns() == earned.tolist()


@every_description
def test_resampling_changes_hidden_cards_and_nothing_that_the_seat_knows(description):
    game, rng = pyspiel.load_game(description), np.random.default_rng(0)
    changed = []
    for seed in range(12 // game.num_players()):
        states = list(random_states(game, seed))
        for state in states[::-3]:
            seat = int(rng.integers(game.num_players()))
            other = state.resample_from_infostate(seat, rng.random)
            assert knowledge(other, seat) == knowledge(state, seat)
            assert moves(other) == moves(state) and other.move_number() == state.move_number()
            if not state.is_chance_node():
                changed.append(other.history() != state.history())
    assert np.mean(changed) > 0.5


@pytest.mark.parametrize("rules", ["standard", "santase", "schnapsen"])
def test_a_finished_deal_is_resampled_within_the_rules(rules):
    game, rng = pyspiel.load_game("cardenvs_66", {"rules": rules}), np.random.default_rng(0)
    for seed in range(40):
        *_, last = random_states(game, seed)
        for seat in (0, 1) * 3:
            assert last.resample_from_infostate(seat, rng.random).returns() == last.returns()


@every_game
def test_resampling_does_not_depend_on_the_true_cards(game):
    for state in list(random_states(pyspiel.load_game(f"cardenvs_{game}(max_deals=2)"), 0))[::5]:
        other = state.resample_from_infostate(0, lambda: 0.25)
        again, once_more = (each.resample_from_infostate(0, lambda: 0.5) for each in (state, other))
        assert again.history() == once_more.history()


@every_description
def test_information_states_forget_nothing(description):
    game = pyspiel.load_game(description)
    known = game.observation_tensor_size()
    text, tensor = "", np.zeros(game.information_state_tensor_size() - known)
    for state in random_states(game, 0):
        later = np.array(state.information_state_tensor(1)[known:])
        assert state.information_state_string(1).startswith(text) and (later >= tensor).all()
        text, tensor = state.information_state_string(1), later
    _, *words = text.split()
    codes = tensor.reshape(-1, 7).astype(int) @ 2 ** np.arange(7)
    assert [game.rules.history_names[code - 1] for code in codes if code] == words
    played = [game.rules.action_names[action] for _, action in moves(state)]
    assert [word for word in words if word in game.rules.action_names] == played


@every_game
def test_ismcts_plays_a_deal(game):
    game, rng = pyspiel.load_game(f"cardenvs_{game}"), np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 2.0, 8, random_state=rng)
    bot.set_resampler(lambda state, player: state.resample_from_infostate(player, rng.rand))
    for state in random_states(game, 0):
        if state.current_player() == 0:
            assert bot.step(state) in state.legal_actions()


def test_bad_actions_are_refused_and_change_nothing():
    states = list(random_states(pyspiel.load_game("cardenvs_66"), 0))
    for state in states[0], states[5], states[25], states[-1]:
        before = state.history(), str(state)
        for action in min(set(range(34)) - set(state.legal_actions())), 34, 10**6, -2:
            with pytest.raises(CardEnvsError):
                state.apply_action(action)
        assert (state.history(), str(state)) == before
    with pytest.raises(IllegalActionError, match="chance"):
        states[5].apply_action(states[5].history()[-1])
    with pytest.raises(OptionError, match="seat"):
        states[25].resample_from_infostate(2, lambda: 0.5)


@pytest.mark.parametrize(
    "description",
    ["66(rules=vienna)", "66(must_beat=2)", "66(max_deals=0)", "369(penalty_counts=3/99)"],
)
def test_bad_parameters_are_refused(description):
    with pytest.raises(OptionError):
        pyspiel.load_game(f"cardenvs_{description}")


def test_games_and_states_can_be_copied_and_sent_to_a_new_process(tmp_path):
    game = pyspiel.load_game("cardenvs_369", {"players": 3, "penalty_counts": "3"})
    state = list(random_states(game, 0))[60]
    assert copy.deepcopy(game).rules == game.rules
    (tmp_path / "saved").write_bytes(pickle.dumps((game, state)))
    del game
    gc.collect()
    expected = state.child(state.legal_actions()[0]).information_state_string(0)
    assert copy.deepcopy(state).legal_actions() == state.legal_actions()
    code = """
import pickle
game, state = pickle.load(open("saved", "rb"))
print(state.child(state.legal_actions()[0]).information_state_string(0))"""
    assert python(code, cwd=tmp_path).strip() == expected
