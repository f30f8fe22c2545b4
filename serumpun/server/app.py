"""The web application, and the server that runs it."""

import logging
import mimetypes
import socket
from functools import partial
from pathlib import Path
from typing import Any

import waitress
from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from fairseq_plugins.core.errors import UserError, explanation

from ..translator import Translator
from .api import Api
from .batching import Batcher
from .desk import Desk
from .guard import add_headers, check_request, is_loopback
from .limits import MAX_BODY, MAX_UPLOAD
from .store import Store

logger = logging.getLogger(__name__)
_THREADS = 16  # most of them wait for a batch
# Up to here a body is read to its end and refused in JSON. Past it, the connection is closed on its header.
_MAX_RECEIVED = 4 * MAX_UPLOAD


def create_app(translator: Translator, desk_folder: Path, key: str | None = None) -> Flask:
    mimetypes.add_type("text/javascript", ".js")  # Windows's registry often says text/plain, which browsers refuse
    app = Flask(__name__, static_folder="page")
    app.config.update(MAX_FORM_MEMORY_SIZE=MAX_BODY)
    app.json.ensure_ascii = False  # type: ignore[attr-defined]
    app.before_request(_limit_size)
    app.before_request(partial(check_request, key))
    app.after_request(add_headers)
    app.register_error_handler(Exception, _as_json)
    batcher = Batcher(translator)
    app.register_blueprint(Api(translator, batcher, needs_key=bool(key)).blueprint())
    app.register_blueprint(Desk(translator, batcher, Store(desk_folder)).blueprint())

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    return app


def _limit_size() -> None:
    request.max_content_length = MAX_UPLOAD if request.mimetype == "multipart/form-data" else MAX_BODY


def _as_json(error: Exception) -> tuple[dict[str, Any], int]:
    if isinstance(error, RequestEntityTooLarge):
        return {"error": f"The limit is {MAX_UPLOAD >> 20} MB for a file, and {MAX_BODY >> 20} MB for the rest."}, 413
    if isinstance(error, HTTPException):
        return {"error": error.description}, error.code or 500
    if isinstance(error, UserError):
        return {"error": str(error)}, 400
    message = explanation(error)
    logger.error(f"{request.path!r} failed: {message or 'this is a bug'}", exc_info=None if message else error)
    return {"error": message or "The server failed. Its terminal shows why."}, 500


def listen(host: str, port: int, key: str | None) -> socket.socket:
    if not key and not is_loopback(host):
        raise UserError(
            f"At {host}, other machines could read your documents and teach the model. "
            "Choose a key, and give it with --key or in the variable SERUMPUN_KEY."
        )
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise UserError(f"Cannot listen on port {port} of {host}: {cause}. Choose another --port or --host.") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if host in ("0.0.0.0", "::"):
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(app: Flask, listener: socket.socket) -> None:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request has to wait
    waitress.serve(app, sockets=[listener], threads=_THREADS, max_request_body_size=_MAX_RECEIVED, ident="serumpun")
