"""Filling in the pages' templates. Users' text is always escaped."""

from pathlib import Path
from typing import Any

import jinja2

MARK = '<meta name="generator" content="serumpun">'


def render(template: str, **values: Any) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.get_template(template).render(values)
