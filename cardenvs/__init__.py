"""Reinforcement-learning environments for the card games 3-6-9 and 66."""

import gymnasium
import lazy_loader
import pettingzoo

from cardenvs.games import GAMES

# The names are in __init__.pyi. Importing them late lets the command line start without Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

for _name, _entry in GAMES.items():
    if hasattr(pettingzoo, "register"):  # Older versions have no registry.
        pettingzoo.register("aec", _entry.pettingzoo_id, "cardenvs:make", kwargs={"game": _name})
    gymnasium.register(
        _entry.gymnasium_id,
        entry_point="cardenvs.envs.gym:SeatEnv",
        vector_entry_point="cardenvs.envs.gym:SeatVectorEnv",
        kwargs={"game": _name},
        # The class checks order itself, and wrappers would hide its action_masks().
        order_enforce=False,
        disable_env_checker=True,
    )
