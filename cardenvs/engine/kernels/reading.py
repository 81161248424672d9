"""This template reads arrays of states as a seat sees them."""

from cardenvs.core.bitboards import has
from cardenvs.core.compiler.intrinsics import WORD_BITS, copy_struct, write
from cardenvs.core.compiler.jit import kernel
from cardenvs.core.streams import draw
from cardenvs.core.types import Bitboard, Bits, Flags, Floats, Ints, Key, Rewards, States
from cardenvs.engine.kernels import flow
from cardenvs.engine.templates import Mask, game, solver
from cardenvs.games.state import NO_CARD, NOBODY


@kernel
def observe(states: States, seats: Ints, observations: Bits, masks: Bits) -> None:
    for row in range(len(states)):
        game.observe(states[row], seats[row], observations[row])
        write(masks[row], 0, Mask(flow.legal_for(states[row], seats[row])))


@kernel
def write_masks(states: States, seats: Ints, masks: Bits) -> None:
    for row in range(len(states)):
        write(masks[row], 0, Mask(flow.legal_for(states[row], seats[row])))


@kernel
def write_states(states: States, seats: Ints, observation_size: int, out: Bits) -> None:
    for row in range(len(states)):
        game.observe(states[row], seats[row], out[row])
        game.disclose(states[row], seats[row], out[row, observation_size:])


@kernel
def write_hidden(states: States, seats: Ints, out: Bits) -> None:
    for row in range(len(states)):
        game.disclose(states[row], seats[row], out[row])


@kernel
def make_views(states: States, rows: Ints, seat: int, views: States) -> bool:
    """Write the views of `seat`, or of each mover for NOBODY. Return whether all are to move."""
    all_to_move = True
    for place in range(len(rows)):
        s = states[rows[place]]
        flow.make_view(views[place], s, s.player if seat == NOBODY else seat)
        all_to_move &= views[place].viewer == s.player and not s.deal_over
    return all_to_move


@kernel
def sample(views: States, each: int, key: Key, sampler: Floats, worlds: States) -> None:
    for row in range(len(views)):
        game.prepare_sampler(views[row], sampler)
        for number in range(each):
            world = worlds[row * each + number]
            copy_struct(world, views[row])
            game.sample(world, sampler, draw(draw(key, row), number))
            world.viewer = NOBODY


@kernel
def write_worths(states: States, objective: int, worths: Rewards) -> None:
    for row in range(len(states)):
        if states[row].deal_over:
            for seat in range(states[row].players):
                worths[row, seat] = flow.worth(states[row], seat, objective)


@kernel
def write_distinct(views: States, distinct: Ints, nothing_hidden: Flags) -> None:
    """Write each mover's distinct actions as a bitboard, and whether it knows every card."""
    for row in range(len(views)):
        distinct[row] = game.distinct(views[row])
        nothing_hidden[row] = solver.nothing_hidden(views[row])


@kernel
def write_histories(states: States, seats: Ints, scratch: States, histories: Bits) -> None:
    for row in range(len(states)):
        copy_struct(scratch[0], states[row])
        game.recall(scratch[0], seats[row], 0)
        game.write_history(scratch[0], seats[row], histories[row])


@kernel
def write_history(states: States, seat: int, history: Bits) -> None:
    """Write a seat's history at one table, whose cards were dealt and not sampled."""
    game.write_history(states[0], seat, history)


@kernel
def write_choices(views: States, choices: Ints) -> None:
    """Write two rows of bitboards: each viewer's actions, and the cards that head the trick."""
    for row in range(len(views)):
        choices[0, row] = flow.legal_for(views[row], views[row].viewer)
        choices[1, row] = game.heading(views[row])


@kernel
def write_plays(views: States, card_of_action: Ints, plays: Ints) -> None:
    """Write in each row how many cards were played, then each as `seat * WORD_BITS + card`."""
    for row in range(len(views)):
        view, played = views[row], 0
        for move in range(view.move_count):
            card = card_of_action[view.moves[move]]
            if card != NO_CARD:
                played += 1
                for seat in range(view.players):
                    if has(view.played[seat], card):
                        plays[row, played] = seat * WORD_BITS + card
        plays[row, 0] = played


@kernel
def cards_shown_by(states: States, action: int) -> Bitboard:
    return game.cards_shown_by(states[0], action)
