import os
import signal
import sys
from argparse import REMAINDER, ArgumentParser, Namespace
from pathlib import Path

from ..extras import require_fairseq

_PACKAGE = Path(__file__).resolve().parent.parent
# Inside the package when installed from a wheel, and beside it in a checkout.
_RECIPES = _PACKAGE / "recipes" if (_PACKAGE / "recipes").is_dir() else _PACKAGE.parent / "recipes"


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", choices=sorted({path.stem for path in _RECIPES.glob("*.sh")} - {"common", "plumbing"}))
    parser.add_argument("options", nargs=REMAINDER, help="see `serumpun recipe NAME --help`")


def run(args: Namespace) -> None:
    require_fairseq()
    environment = {**os.environ, "SERUMPUN_BIN": str(Path(sys.executable).parent)}
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the shell would inherit that
    os.execvpe("bash", ["bash", str(_RECIPES / f"{args.name}.sh"), *args.options], environment)
