"""Cards, bitboards, random streams and the compiler. Nothing here knows a game."""
