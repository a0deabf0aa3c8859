"""The `dpppo-server` command."""

from pathlib import Path
from typing import Annotated

import typer

from dpppo.cli import arguments, program

app = program.new_app()


@app.command()
def server(
    source: arguments.Source = None,
    listen: arguments.Listen = None,
    out: Annotated[
        Path | None, typer.Option(help="The run folder. A run there resumes. [default: runs/latest]")
    ] = None,
    assignments: arguments.Assignments = None,
    max_seconds: arguments.MaxSeconds = None,
    force: arguments.Force = False,
) -> None:
    """Hold the actor and the critic, average the workers' gradients, and preempt the stragglers."""
    import asyncio

    from dpppo.rpc.process import favour_throughput, start_process
    from dpppo.training.configure import load_settings
    from dpppo_server.app import serve

    given = arguments.overrides(assignments, listen=listen, out=out, max_seconds=max_seconds, force=force or None)
    settings = load_settings(source, given)
    favour_throughput()
    start_process(settings)
    asyncio.run(serve(settings, source))


def main() -> None:
    program.run(app)
