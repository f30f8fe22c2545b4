"""Many users have a preprocess.py of their own, which hides our package of that name. Both must keep working."""

import pkgutil
import sys
from functools import cache
from importlib import import_module, util
from pathlib import Path

_NAME = "preprocess"
_OURS = Path(__file__).resolve().parent.parent / _NAME / "__init__.py"


@cache
def keep_our_preprocess_reachable() -> None:
    """Python finds `preprocess.cleaning` without consulting `preprocess` if it has imported it before."""
    found = util.find_spec(_NAME)
    if found and found.origin and Path(found.origin).resolve() == _OURS:
        return
    theirs = sys.modules.pop(_NAME, None)
    spec = util.spec_from_file_location(_NAME, _OURS)
    assert spec
    sys.modules[_NAME] = util.module_from_spec(spec)
    try:
        for module in pkgutil.iter_modules([str(_OURS.parent)]):
            import_module(f"{_NAME}.{module.name}")
    finally:
        del sys.modules[_NAME]
        if theirs:
            sys.modules[_NAME] = theirs
