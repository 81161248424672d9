"""Slow, obvious referees for 3-6-9 and 66, to compare the fast implementation against.

They follow the rule book line by line and share no code with cardenvs, so that one mistake is
unlikely to be made in both. Keep them that way: do not optimise.

Cards and actions are their names: "TH", "marry-KS", "exchange", "close". Nothing is shuffled
here; the caller supplies the cards of every deal. Before the first deal and between deals,
`deal_over` is true, `player` is None and no action is legal.
"""

SUITS = "CDHS"


def rank(card):
    return card[0]


def suit(card):
    return card[1]


def of_suit(cards, wanted):
    return [card for card in cards if suit(card) == wanted]


def check_deal(game, hands, stock, pack, cards_each):
    """Refuse an impossible deal, so that a broken test is not mistaken for a rules bug."""
    if game.match_over:
        raise ValueError("the match is over")
    if not game.deal_over:
        raise ValueError("the current deal is not over")
    if [len(hand) for hand in hands] != [cards_each] * game.players:
        raise ValueError(f"expected {game.players} hands of {cards_each} cards")
    dealt = [card for hand in hands for card in hand] + list(stock)
    if sorted(dealt) != sorted(pack):
        raise ValueError("the cards dealt are not the pack, each card once")


# 3-6-9, by the number of players.
LEFT_OUT = {3: ["2H"], 4: [], 5: ["2H", "2D"]}
CARDS_EACH = {3: 17, 4: 13, 5: 10}
DEALS_IN_A_MATCH = {3: 9, 4: 12, 5: 10}


class ThreeSixNine:
    RANKS = "23456789TJQKA"  # low to high

    def __init__(
        self, dealer, players=4, penalty_counts=(3, 6, 9), max_deals=None, penalty_factor=1
    ):
        if players not in (3, 4, 5):
            raise ValueError("3-6-9 is for 3, 4 or 5 players")
        self.players = players
        self.penalty_counts = list(penalty_counts)
        self.penalty_factor = penalty_factor
        self.max_deals = max_deals

        self.dealer = dealer
        self.scores = [0] * players
        self.deals_played = 0
        self.match_over = False

        self.deal_over = True
        self.player = None
        self.hands = [[] for _ in range(players)]
        self.trick = []  # (seat, card), in the order played
        self.tricks = [0] * players
        self.captured = [[] for _ in range(players)]

    def left_of(self, seat):
        return (seat + 1) % self.players

    def deal(self, hands, stock=()):
        """Start the next deal with these hands, by seat. There is no stock in this game."""
        pack = [r + s for r in self.RANKS for s in SUITS]
        for card in LEFT_OUT[self.players]:
            pack.remove(card)
        check_deal(self, hands, stock, pack, CARDS_EACH[self.players])

        self.deal_over = False
        self.player = self.left_of(self.dealer)
        self.hands = [list(hand) for hand in hands]
        self.trick = []
        self.tricks = [0] * self.players
        self.captured = [[] for _ in range(self.players)]

    def legal(self):
        if self.deal_over:
            return []
        hand = self.hands[self.player]
        if not self.trick:
            return sorted(hand)
        _, led = self.trick[0]
        following = of_suit(hand, suit(led))
        if following:
            return sorted(following)
        return sorted(hand)

    def play(self, action):
        if action not in self.legal():
            raise ValueError(f"{action!r} is not one of the legal actions {self.legal()}")
        self.hands[self.player].remove(action)
        self.trick.append((self.player, action))
        if len(self.trick) == self.players:
            self.end_trick()
        else:
            self.player = self.left_of(self.player)

    def beats(self, card, best):
        # There are no trumps, so the best card so far is always of the suit led.
        if suit(card) != suit(best):
            return False
        return self.RANKS.index(rank(card)) > self.RANKS.index(rank(best))

    def end_trick(self):
        winner, best = self.trick[0]
        for seat, card in self.trick[1:]:
            if self.beats(card, best):
                winner, best = seat, card
        self.tricks[winner] += 1
        self.captured[winner] += [card for _, card in self.trick]
        self.trick = []
        self.player = winner
        if not any(self.hands):
            self.end_deal()

    def end_deal(self):
        for seat in range(self.players):
            threes = [card for card in self.captured[seat] if rank(card) == "3"]
            points = self.tricks[seat] + 3 * len(threes)
            if self.tricks[seat] in self.penalty_counts:
                self.scores[seat] -= self.penalty_factor * points  # the bonus for 3s included
            else:
                self.scores[seat] += points

        self.deal_over = True
        self.player = None
        self.dealer = self.left_of(self.dealer)
        self.deals_played += 1
        if self.deals_played == DEALS_IN_A_MATCH[self.players]:
            self.match_over = True
        if self.deals_played == self.max_deals:
            self.match_over = True


def opponent(seat):
    return 1 - seat


CARD_POINTS = {"A": 11, "T": 10, "K": 4, "Q": 3, "J": 2, "9": 0}
STANDARD = {
    "target": 7,
    "must_beat": False,
    "failed_close_points": 2,
    "min_stock": 2,
    "first_lead_close": True,
    "auto_marriage": False,
    "nines": True,
    "first_lead_exchange": False,
    "first_lead_marriage": False,
    "late_marriages": True,
    "last_trick_bonus": True,
    "last_trick_wins": False,
    "count_at_close": False,
    "failed_close_extra": False,
    "winner_deals": True,
}
PRESETS = {
    "standard": STANDARD,
    "santase": dict(
        STANDARD,
        target=11,
        must_beat=True,
        failed_close_points=3,
        min_stock=4,
        first_lead_close=False,
        auto_marriage=True,
    ),
    "schnapsen": dict(
        STANDARD,
        nines=False,
        first_lead_exchange=True,
        first_lead_marriage=True,
        must_beat=True,
        last_trick_bonus=False,
        last_trick_wins=True,
        count_at_close=True,
        failed_close_extra=True,
        winner_deals=False,
    ),
}


class SixtySix:
    RANKS = "9JQKTA"  # low to high: the ten outranks the king

    def __init__(self, dealer, rules="standard", max_deals=None, **overrides):
        if rules not in PRESETS:
            raise ValueError(f"unknown rules {rules!r}")
        self.options = dict(PRESETS[rules])
        for name, value in overrides.items():
            if name not in self.options:
                raise TypeError(f"unknown option {name!r}")
            self.options[name] = value
        self.players = 2
        self.max_deals = max_deals

        self.dealer = dealer
        self.scores = [0, 0]
        self.deals_played = 0
        self.match_over = False

        self.deal_over = True
        self.player = None
        self.hands = [[], []]
        self.stock = []  # from the top to the face-up card; closing leaves it in place
        self.trumps = None
        self.led = None  # the card waiting for a reply
        self.closer = None  # the seat that closed the stock
        self.tricks = [0, 0]
        self.card_points = [0, 0]

    def deal(self, hands, stock=()):
        """Start the next deal with these hands, by seat, and this stock, face-up card last."""
        pack = [r + s for r in self.RANKS for s in SUITS if r != "9" or self.options["nines"]]
        check_deal(self, hands, stock, pack, 6 if self.options["nines"] else 5)
        self.lowest_trump = ("9" if self.options["nines"] else "J") + suit(stock[-1])
        self.uncounted = [0, 0]  # marriages declared before a trick was won
        self.at_close = None  # the tricks and points of the closer's opponent, at that moment

        self.deal_over = False
        self.player = opponent(self.dealer)
        self.hands = [list(hand) for hand in hands]
        self.stock = list(stock)
        self.trumps = suit(self.stock[-1])
        self.led = None
        self.closer = None
        self.tricks = [0, 0]
        self.card_points = [0, 0]

    def can_draw(self):
        """The stock is open and not empty."""
        return self.closer is None and len(self.stock) > 0

    def beats(self, reply, led):
        if suit(reply) == suit(led):
            return self.RANKS.index(rank(reply)) > self.RANKS.index(rank(led))
        return suit(reply) == self.trumps

    def legal(self):
        if self.deal_over:
            return []
        if self.led is None:
            return sorted(self.leader_actions())
        return sorted(self.follower_actions())

    def leader_actions(self):
        hand = self.hands[self.player]
        has_won_a_trick = self.tricks[self.player] > 0
        is_first_lead = self.tricks == [0, 0]
        actions = []

        # Closing makes can_draw() false, which also rules out an exchange after it.
        if self.can_draw() and len(self.stock) >= self.options["min_stock"]:
            may_exchange = has_won_a_trick or self.options["first_lead_exchange"]
            if may_exchange and self.lowest_trump in hand:
                actions.append("exchange")
            if self.options["first_lead_close"] or not is_first_lead:
                actions.append("close")

        for card in hand:
            couple = ["K" + suit(card), "Q" + suit(card)]
            can_marry = card in couple and all(c in hand for c in couple)
            if not has_won_a_trick and not self.options["first_lead_marriage"]:
                can_marry = False
            if not self.can_draw() and not self.options["late_marriages"]:
                can_marry = False
            if can_marry:
                actions.append("marry-" + card)
            if not (can_marry and self.options["auto_marriage"]):
                actions.append(card)
        return actions

    def follower_actions(self):
        hand = self.hands[self.player]
        if self.can_draw():
            return hand

        following = of_suit(hand, suit(self.led))
        if following:
            higher = [card for card in following if self.beats(card, self.led)]
            if self.options["must_beat"] and higher:
                return higher
            return following

        trumps = of_suit(hand, self.trumps)
        if self.options["must_beat"] and trumps:
            return trumps
        return hand

    def play(self, action):
        if action not in self.legal():
            raise ValueError(f"{action!r} is not one of the legal actions {self.legal()}")
        if action == "exchange":
            self.exchange()
        elif action == "close":
            self.closer = self.player
            other = opponent(self.player)
            self.at_close = self.tricks[other], self.card_points[other]
        elif action.startswith("marry-"):
            self.marry(action.removeprefix("marry-"))
        elif self.led is None:
            self.lead(action)
        else:
            self.follow(action)

    def exchange(self):
        self.hands[self.player].remove(self.lowest_trump)
        self.hands[self.player].append(self.stock[-1])
        self.stock[-1] = self.lowest_trump

    def marry(self, card):
        seat = self.player
        self.lead(card)
        account = self.card_points if self.tricks[seat] > 0 else self.uncounted
        account[seat] += 40 if suit(card) == self.trumps else 20
        if self.card_points[seat] >= 66:
            self.reach_66(seat)  # the opponent does not get to reply

    def lead(self, card):
        self.hands[self.player].remove(card)
        self.led = card
        self.player = opponent(self.player)

    def follow(self, card):
        self.hands[self.player].remove(card)
        winner = self.player if self.beats(card, self.led) else opponent(self.player)
        self.tricks[winner] += 1
        self.card_points[winner] += CARD_POINTS[rank(self.led)] + CARD_POINTS[rank(card)]
        self.card_points[winner] += self.uncounted[winner]
        self.uncounted[winner] = 0
        every_trick = 12 if self.options["nines"] else 10  # a closed deal never gets this far
        if sum(self.tricks) == every_trick and self.options["last_trick_bonus"]:
            self.card_points[winner] += 10
        self.led = None
        self.player = winner

        # The deal ends the moment somebody has 66, so that comes before drawing.
        if self.card_points[winner] >= 66:
            self.reach_66(winner)
        elif self.can_draw():
            self.hands[winner].append(self.stock.pop(0))
            self.hands[opponent(winner)].append(self.stock.pop(0))
        elif not any(self.hands):
            self.run_out_of_cards()

    def reach_66(self, winner):
        loser = opponent(winner)
        tricks, points = self.tricks[loser], self.card_points[loser]
        if self.closer == winner and self.options["count_at_close"]:
            tricks, points = self.at_close
        # A failed close is tested first: its price is not set by how badly the closer did.
        if self.closer == loser:
            self.fail_close()
        elif tricks == 0:  # tricks, not points: two 9s are a trick worth nothing
            self.win_deal(winner, 3)
        elif points < 33:
            self.win_deal(winner, 2)
        else:
            self.win_deal(winner, 1)

    def fail_close(self):
        price = self.options["failed_close_points"]
        if self.options["failed_close_extra"] and self.at_close[0] == 0:
            price += 1
        self.win_deal(opponent(self.closer), price)

    def run_out_of_cards(self):
        if self.closer is not None:
            self.fail_close()
        elif self.options["last_trick_wins"]:
            self.win_deal(self.player, 1)
        else:
            self.end_deal()  # nobody scores

    def win_deal(self, winner, game_points):
        self.scores[winner] += game_points
        if self.options["winner_deals"]:
            self.dealer = winner
        self.end_deal()

    def end_deal(self):
        if not self.options["winner_deals"]:
            self.dealer = opponent(self.dealer)
        self.deal_over = True
        self.player = None
        self.deals_played += 1
        if max(self.scores) >= self.options["target"]:
            self.match_over = True
        if self.deals_played == self.max_deals:
            self.match_over = True
