"""A file server on loopback that supports ranges and can hang up early."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

COMMIT = "a" * 40


def as_on_the_hub(name, folder):
    """The files to serve, so that the hub's client finds `folder` under `name`."""
    held = {path.name: path.read_bytes() for path in folder.iterdir()}
    about = {"id": name, "sha": COMMIT, "siblings": [{"rfilename": file} for file in held]}
    tree = [{"type": "file", "path": file, "size": len(content), "oid": COMMIT} for file, content in held.items()]
    answers = {"revision": about, "tree": tree}
    files = {}
    for revision in ("main", COMMIT):
        files |= {f"/{name}/resolve/{revision}/{file}": content for file, content in held.items()}
        files |= {f"/api/models/{name}/{kind}/{revision}": json.dumps(it).encode() for kind, it in answers.items()}
    return files


@contextmanager
def serve(files, hang_ups=0):
    """Yields the base URL and the list of (path, first byte) requests. The first `hang_ups` replies stop half-way."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.path = self.path.partition("?")[0]
            if self.path not in files:
                return self.send_error(404)
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            body = files[self.path][start:]
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha1(files[self.path]).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()
            if self.command == "GET":
                requests.append((self.path, start))
                self.wfile.write(body[: len(body) // 2] if len(requests) <= hang_ups else body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
