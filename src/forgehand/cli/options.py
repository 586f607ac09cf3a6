"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def common(command: Command) -> Command:
    as_json = click.option(
        "--json", "as_json", is_flag=True, help="Write one JSON document to standard output."
    )
    debug = click.option("--debug", is_flag=True, expose_value=False, help="Show the traceback of an error.")
    return as_json(debug(command))


def settings(command: Command) -> Command:
    model = click.option(
        "--model", metavar="PROVIDER/NAME", help="The model, or `none` for built-in checks only."
    )
    assign = click.option(
        "--set", "assignments", metavar="KEY=VALUE", multiple=True, help="Override a setting for this run."
    )
    return model(assign(command))
