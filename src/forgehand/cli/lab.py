import click


@click.group(short_help="Evaluate an agent.")
def lab() -> None:
    """Evaluate any tool-using agent, in a sandbox, against simulated services."""
