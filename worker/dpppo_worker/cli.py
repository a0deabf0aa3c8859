"""The `dpppo-worker` command."""

from dpppo.cli import arguments, program

app = program.new_app()


@app.command()
def worker(server: arguments.Server = None, assignments: arguments.Assignments = None) -> None:
    """Simulate networks and compute PPO gradients for a dpppo-server, which supplies the whole config."""
    import signal

    from dpppo.rpc.process import STOP_SIGNALS, start_process
    from dpppo.training.configure import load_process_settings
    from dpppo_worker.app import leave_at_once, work

    for number in STOP_SIGNALS:
        signal.signal(number, leave_at_once)
    settings = load_process_settings(arguments.overrides(assignments, server=server))
    start_process(settings)
    work(settings)


def main() -> None:
    program.run(app)
