"""Fills in the files of templates/."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from secbed.deploy import late

_JINJA = Environment(
    loader=PackageLoader("secbed.deploy"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    # The usual {# is also how a shell asks for a length.
    comment_start_string="{##",
)
_JINJA.filters["word"] = late.for_shell
_JINJA.filters["words"] = lambda words: " ".join(map(late.for_shell, words))


def render(template: str, **values: Any) -> str:
    return _JINJA.get_template(template).render(values)
