"""66: two players, 24 cards, and a race to 66 card points."""
