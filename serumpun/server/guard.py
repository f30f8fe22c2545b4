"""Who may use the server.

Any web page can make a browser send requests to this machine. So a request from another origin is refused, and so is
one for a foreign host name, which is how a site that has pointed its own name at 127.0.0.1 shows itself.
"""

import hmac
import ipaddress
from urllib.parse import unquote, urlsplit

from flask import Response, request
from werkzeug.exceptions import Forbidden

from .fields import field

# LibreTranslate's clients send no key to these. A translated file's name is a secret of its own.
_NEED_NO_KEY = {"static", "page", "api.health", "api.languages", "api.settings", "api.download_file"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_request(key: str | None) -> None:
    if not key and not is_loopback(_host_name()):
        raise Forbidden("This server answers only at localhost. To use another name, start it with a key.")
    if _is_from_another_site():
        raise Forbidden("Pages of other sites may not use this server.")
    if key and request.endpoint not in _NEED_NO_KEY and not hmac.compare_digest(_given_key(), key.encode()):
        raise Forbidden("The key is missing or wrong. Send it as api_key.")


def add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _host_name() -> str:
    try:
        return urlsplit(f"//{request.host}").hostname or ""
    except ValueError:
        return ""


def _is_from_another_site() -> bool:
    origin = request.headers.get("Origin")
    if origin is not None and origin.lower().partition("://")[2] != request.headers.get("Host", "").lower():
        return True
    may_be_linked_to = request.endpoint == "page"
    return request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not may_be_linked_to


def _given_key() -> bytes:
    in_header = unquote(request.headers.get("X-Api-Key", ""))  # the page's way, which keeps it out of addresses
    return str(in_header or field("api_key") or field("apiKey", "")).encode(errors="replace")
