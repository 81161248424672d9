import helper


def choose(view):
    return view.legal_cards[helper.PLACE]
