"""Training, and reading and converting models. It needs the train extra."""

import lazy_loader

from cardenvs.core.errors import require_extra

require_extra("train", "Training")

# The names are in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
