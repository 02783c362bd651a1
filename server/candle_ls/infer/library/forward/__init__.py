"""The library for runs that follow tensors. It is the loader's, with exact rules in place of its rough ones."""

from ...interpreter.table import Builtins
from .. import LIBRARY
from . import builders, makers, modules, operating, optimizers, queries, size_arithmetic
from .noting import AROUND_RULES
from .open_models import enter

_OWN = Builtins()
_MODULES = (builders, makers, modules, operating, optimizers, queries, size_arithmetic)
_OWN.add(entry for module in _MODULES for entry in module.BUILTINS.items())

FORWARD_LIBRARY = LIBRARY._replace(
    builtins=Builtins(LIBRARY.builtins | _OWN), enter=enter, follows_tensors=True, around_rules=AROUND_RULES
)
