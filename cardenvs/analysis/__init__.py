"""Looking back at play and at training: replays, reviews, advice, exploits and curves."""
