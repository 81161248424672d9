"""3-6-9: take tricks and 3s, but do not end on 3, 6 or 9 tricks."""
