import os
from argparse import ArgumentParser, Namespace
from pathlib import Path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("--port", type=int, default=5000, metavar="N", help="0 for any that is free (default: 5000)")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="any but this machine's own needs a key (default: 127.0.0.1)",
    )
    parser.add_argument(
        "--key", help="what users must give (default: the variable SERUMPUN_KEY, which `ps` cannot show)"
    )
    parser.add_argument("--device", choices=("cpu", "cuda"), help="for a network (default: a GPU if there is one)")


def run(args: Namespace) -> None:
    from ..model import DESK_FOLDER
    from ..server.app import address_of, create_app, listen, serve
    from ..translator import Translator

    key = args.key or os.environ.get("SERUMPUN_KEY")
    with listen(args.host, args.port, key) as listener:
        translator = Translator.load(args.model, args.device)
        for direction in translator.directions[:1]:  # loads the engine, so that a fault shows here and now
            translator.translate(["a"], to=direction.target, source=direction.source)
        app = create_app(translator, args.model / DESK_FOLDER, key)
        print(f"Open {address_of(listener)} in a browser. Ctrl+C stops the server.", flush=True)
        serve(app, listener)
