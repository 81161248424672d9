"""One rule of 3-6-9, played by bots that each find their count in another way."""

import json
import sys

RANKS = "23456789TJQKA"


def strength(card):
    return RANKS.index(card[0]), card[1]


def steer(legal, winners, count):
    losers = [card for card in legal if card not in winners]
    if (count + 1) % 3 == 0 and losers:
        return max(losers, key=strength)
    if (count + 1) % 3 == 0 or not winners:
        return min(legal, key=strength)
    return max(winners, key=strength)


def best_of(trick):
    return max((card for card in trick if card[1] == trick[0][1]), key=strength)


def won(cards, own):
    """Count the whole tricks among these cards whose best card is one of `own`."""
    return sum(best_of(cards[at : at + 4]) in own for at in range(0, len(cards) - 3, 4))


def looks(view):
    return steer(view.legal, view.winners, view.tricks[view.seat])


def from_plays(view):
    own = [card for seat, card in view.plays if seat == view.seat]
    return steer(view.legal, view.winners, won([card for _, card in view.plays], own))


def from_history(view):
    cards = [view.game.history_names[token][-2:] for token in view.history[1:] if token >= 0]
    return steer(view.legal, view.winners, won(cards[13:], cards[:13]))


count = 0


def with_a_global(view):
    global count
    count = 0 if view.tricks_left == 13 else count + (not view.trick)
    return steer(view.legal, view.winners, count)


def insists(view):
    assert len(view.hand) < 13 or view.trick or len(view.legal) == 13
    return looks(view)


def run_as_a_program():
    counts = {}
    for message in map(json.loads, sys.stdin):
        if message["type"] == "hello":
            print(json.dumps({"protocol": 1}), flush=True)
        elif message["type"] == "turn":
            match, own_trick = message["match"], {"event": "trick", "seat": message["seat"]}
            for event in message["events"]:
                counts[match] = 0 if event["event"] == "deal" else counts.get(match, 0)
                counts[match] += event == own_trick
            action = steer(message["legal"], message["view"]["winners"], counts[match])
            print(json.dumps({"id": message["id"], "action": action}), flush=True)


if __name__ == "__main__":
    run_as_a_program()
else:
    import cardenvs

    class FromEvents(cardenvs.Agent):
        def start(self, game, seat):
            self.seat, self.count = seat, 0

        def observe(self, events):
            for event in events:
                self.count = 0 if event["event"] == "deal" else self.count
                self.count += event == {"event": "trick", "seat": self.seat}

        def choose(self, view):
            return steer(view.legal, view.winners, self.count)

    class FromItsAnswers(cardenvs.Agent):
        """It remembers the cards that it chose, and sees which of them won."""

        def choose(self, view):
            if view.tricks_left == 13:
                self.chosen = []
            legal = self.legal(view)
            winners = [card for card in legal if view.would_win(card)]
            self.chosen.append(steer(legal, winners, won(view.moves, self.chosen)))
            return self.chosen[-1]

        def legal(self, view):
            return view.legal

    class Stubborn(FromItsAnswers):
        """It works out the legal cards for itself."""

        def legal(self, view):
            led = view.trick[0][1].suit if view.trick else None
            return [card for card in view.hand if card.suit == led] or view.hand
