"""The method `lookahead`: self-play that also tries the alternatives to each move."""
