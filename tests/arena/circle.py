"""Three bots for 66, each of which throws its games against one other.

A bot knows its opponent by a signal: which rank it plays in the first trick, if it can.
"""

SIGNALS = {"rock": "9J", "paper": "QK", "scissors": "TA"}


def _bot(name, beaten_by):
    def choose(view):
        def cost(card):
            return card.points + 20 * (card.suit == view.trumps)

        theirs = [card for seat, card in view.plays if seat != view.seat]
        if len(view.plays) < 2:
            return min(view.legal_cards, key=lambda c: (c.rank not in SIGNALS[name], cost(c)))
        if theirs[0].rank in SIGNALS[beaten_by]:
            return "close" if "close" in view.legal else min(view.legal_cards, key=view.would_win)
        return min(view.winners if view.trick and view.winners else view.legal_cards, key=cost)

    return choose


rock, paper, scissors = _bot("rock", "paper"), _bot("paper", "scissors"), _bot("scissors", "rock")
