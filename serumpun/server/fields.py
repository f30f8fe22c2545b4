"""A request's fields, which may come as JSON, as a form or in the address."""

from typing import Any

from flask import g, request

from fairseq_plugins.core.errors import UserError

from .limits import MAX_CHARACTERS, MAX_TEXTS


def field(name: str, default: Any = None) -> Any:
    if "fields" not in g:
        g.fields = request.args.to_dict() | _in_body()
    return default if g.fields.get(name) in (None, "") else g.fields[name]


def _in_body() -> dict[str, Any]:
    if not (request.is_json and request.get_data()):
        return request.form.to_dict()
    try:
        body = request.get_json(silent=True)
    except RecursionError:
        body = None
    if not isinstance(body, dict):
        raise UserError("The body is not a JSON object.")
    return body


def text_field(name: str, default: str | None = None) -> str:
    return _checked(name, [field(name, default)])[0]


def texts_field(name: str) -> list[str]:
    """One text, or in JSON a list of them."""
    value = field(name)
    return _checked(name, value if value and isinstance(value, list) else [value or None])


def number_field(name: str, most: int, default: int | None = None) -> int:
    value = str(field(name, default))
    if not (value.isdecimal() and len(value) < 10 and int(value) <= most):
        raise UserError(f"{name} must be a whole number from 0 to {most}.")
    return int(value)


def _checked(name: str, texts: list[Any]) -> list[str]:
    if texts == [None]:
        raise UserError(f"The field {name} is missing or empty.")
    if not all(isinstance(text, str) for text in texts):
        raise UserError(f"The field {name} must be text.")
    if len(texts) > MAX_TEXTS or sum(map(len, texts)) > MAX_CHARACTERS:
        raise UserError(
            f"{name} is past the limit of {MAX_TEXTS:,} texts or {MAX_CHARACTERS:,} characters. Send it in parts."
        )
    try:
        "".join(texts).encode()
    except UnicodeEncodeError:
        raise UserError(f"The field {name} holds half of a surrogate pair, which is no character.") from None
    return texts
