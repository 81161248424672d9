class LiveRanks:
    def __init__(self, game):
        pass
