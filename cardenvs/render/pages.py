"""HTML from the templates beside each module. Whatever they are given is escaped."""

import functools
from typing import Any

import jinja2

from cardenvs.core.statistics import Estimate
from cardenvs.core.text import printable


@functools.cache
def _templates(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*map(jinja2.PackageLoader, (package, __package__))]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_without_control_characters,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["estimate"] = Estimate.in_row
    return environment


def html_page(package: str, template: str, /, **values: Any) -> str:
    """Fill in a file of the package's `templates` folder. It may import from the one here."""
    return _templates(package).get_template(template).render(values)


def _without_control_characters(value: object) -> object:
    return printable(value) if type(value) is str else value
