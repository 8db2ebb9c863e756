"""The settings' own sentences, as the parameters that `help()` shows."""

import re
import textwrap
from dataclasses import Field, fields
from inspect import formatannotation
from typing import Any

from featsel_mlflow.settings import FilterRun, SearchRun


def with_settings(documented: Any) -> Any:
    """Fill in a docstring: a line `{name}` stands for one setting, and `{settings}` for all of a class."""
    declared = {each.name: each for each in (*fields(SearchRun), *fields(FilterRun))}

    def entries(line: re.Match[str]) -> str:
        indent, name = line.groups()
        names = [each.name for each in fields(documented)] if name == "settings" else [name]
        return textwrap.indent(
            "\n".join(_entry(declared[each]) for each in names if each in declared), indent
        )

    if documented.__doc__:  # python -OO strips it
        documented.__doc__ = re.sub(r"(?m)^( *)\{(\w+)\}$", entries, documented.__doc__)
    return documented


def _entry(declared: Field[Any]) -> str:
    """A setting as a numpydoc parameter."""
    about = declared.metadata
    kind = re.sub(r"[\w.]*Sequence\[(\w+)\]", r"list of \1", formatannotation(declared.type))
    kind = about["takes"] or kind.removesuffix(" | None").replace(" | ", " or ")
    lines = textwrap.wrap(f"{about['help']} {about['in_python']}", 92, break_on_hyphens=False)
    return "\n    ".join([f"{declared.name} : {kind}, default={declared.default!r}", *lines])
