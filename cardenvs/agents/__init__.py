"""Players: the `Agent` interface, the baselines, and the specs that name them."""
