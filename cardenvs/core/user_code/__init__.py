"""Users' own Python: loading it, copying it, and running it apart from its other copies."""
