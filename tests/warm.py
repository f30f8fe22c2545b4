"""Stand-ins for the commands that import torch, which a recipe under test finds first on its PATH.

Each passes its arguments to the test's process, where the real command is forked with torch already imported.
"""

import json
import shlex
import socketserver
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

ENTRY_POINTS = {
    "fairseq-train": "fairseq_cli.train:cli_main",
    "fairseq-generate": "fairseq_cli.generate:cli_main",
    "serumpun": "serumpun.cli:main",
}
_CLIENT = """
import json, socket, sys
with socket.socket(socket.AF_UNIX) as connection:
    connection.connect(sys.argv[1])
    connection.sendall(json.dumps(sys.argv[2:]).encode() + b"\\n")
    code, out, errors = json.load(connection.makefile())
sys.stdout.buffer.write(out.encode())
sys.stderr.buffer.write(errors.encode())
sys.exit(code)
"""


@contextmanager
def warm_commands(real_commands, fork):
    """Yields the folder of the stand-ins. `fork(entry point, arguments)` starts a command."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            entry, *arguments = json.loads(self.rfile.readline())
            done = fork(entry, arguments).result(timeout=300)
            self.wfile.write(json.dumps([done.returncode, done.stdout, done.stderr]).encode())

    with tempfile.TemporaryDirectory() as folder:
        address = f"{folder}/socket"
        for name, entry in ENTRY_POINTS.items():
            script = ["#!/bin/sh", f'exec {shlex.join([sys.executable, "-IS", "-c", _CLIENT, address, entry])} "$@"']
            if name == "serumpun":
                script.insert(1, f'case $1 in pack | analyse) ;; *) exec "{real_commands / name}" "$@" ;; esac')
            Path(folder, name).write_text("\n".join(script))
            Path(folder, name).chmod(0o755)
        with socketserver.UnixStreamServer(address, Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            try:
                yield folder
            finally:
                server.shutdown()
