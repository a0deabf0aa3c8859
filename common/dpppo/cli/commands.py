"""The `dpppo` command. Each subcommand imports what it needs, so that --help is quick."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from dpppo.cli import program, progress
from dpppo.cli.arguments import (
    Assignments,
    EnvArguments,
    Force,
    Listen,
    MaxSeconds,
    Server,
    Source,
    load_allocators,
    overrides,
    parse_sweep,
)
from dpppo.cli.progress import showing_progress
from dpppo.core.errors import InputError

app = program.new_app(no_args_is_help=True, help="Channel and power allocation for NOMA networks, with DP-PPO.")

Seed = Annotated[int | None, Option(help="Seed of all that is random. [default: 0]")]
PolicyPath = Annotated[str | None, Option(metavar="RUN|FILE", help="A trained policy. [default: the shipped one]")]
Values = Annotated[
    str | None,
    Option(metavar="KIND", help="What a table or array holds: gain, gain_db, path_loss_db, rsrp_dbm or rssi_dbm."),
]
Missing = Annotated[str | None, Option(metavar="X", help="A value that means 'not heard'.")]
Interferers = Annotated[list[str] | None, Option(metavar="NAME", help="An AP of a table that only interferes.")]


@app.command()
def train(
    source: Source = None,
    workers: Annotated[int | None, Option(help="Worker processes. [default: 2]")] = None,
    out: Annotated[Path | None, Option(help="The run folder. A run there resumes. [default: runs/latest]")] = None,
    assignments: Assignments = None,
    max_seconds: MaxSeconds = None,
    env: Annotated[str | None, Option(metavar="GYM_ID", help="Train on a Gymnasium id or module:id instead.")] = None,
    env_arg: EnvArguments = None,
    seed: Seed = None,
    values: Values = None,
    missing: Missing = None,
    interferer: Interferers = None,
    force: Force = False,
) -> None:
    """Train a policy on this machine, and compare it with the baselines."""
    from dpppo.training.configure import load_settings
    from dpppo.training.launcher import run_locally

    given = overrides(assignments, workers=workers, out=out, max_seconds=max_seconds, env=env, seed=seed)
    given |= overrides(None, env_args=env_arg, force=force or None)
    settings = load_settings(source, given | overrides(None, values=values, missing=missing, interferer=interferer))
    with progress.training_progress(settings) as show:
        result = run_locally(settings, source, show)
    print(f"\n{result.summary}\n\nPolicy: {result.folder / 'policy.safetensors'}\nReport: {result.report}")


@app.command()
def allocate(
    source: Annotated[Path, Argument(metavar="INPUT", help="A .npz, .npy, .mat, .json, .csv, .tsv or .xlsx file.")],
    method: Annotated[
        str | None,
        Option(
            help="policy, search, jra, ofdma, wmmse, optimal, greedy or random. "
            "[default: policy, refined, or search if users hold many channels]"
        ),
    ] = None,
    policy: PolicyPath = None,
    refine: Annotated[bool, Option("--refine", help="Follow the policy with search.")] = False,
    out: Annotated[Path | None, Option(help="Write the allocation, in any of those formats but .npy.")] = None,
    report: Annotated[Path | None, Option(help="Draw it in this HTML file.")] = None,
    assignments: Assignments = None,
    seed: Seed = None,
    kicks: Annotated[int | None, Option(help="Kicks to make. [default: in proportion to the network]")] = None,
    time_limit: Annotated[float | None, Option(metavar="S", help="End a snapshot's kicks after this long.")] = None,
    values: Values = None,
    missing: Missing = None,
    interferer: Interferers = None,
    force: Force = False,
) -> None:
    """Give each user its channels and power, and show the gain over ofdma."""
    from dpppo import files
    from dpppo.core.outputs import Kind, require_writable
    from dpppo.files.options import ReadOptions
    from dpppo.ppo.policy import Policy, policy_file
    from dpppo.settings.gathering import flatten, from_environment

    outputs: list[tuple[Path, Kind]] = []
    if out:
        files.suffix_of(out, files.ARRAY_SUFFIXES + files.TABLE_SUFFIXES)
        outputs.append((out, "allocation"))
    if report:
        outputs.append((report, "allocation report"))
    require_writable(outputs, [source, policy_file(policy or "shipped")], force)
    options = {key: value for key, value in from_environment().items() if key in ReadOptions.model_fields}
    options |= flatten(overrides(assignments, values=values, missing=missing, interferer=interferer))
    allow_modules = options.pop("allow_modules", None) or ()
    with showing_progress(f"Reading {source.name}"):
        survey = files.load(source, **options)
    for note in survey.notes:
        progress.paragraph(note)

    from dpppo.core.watch import Watch, interruptibly
    from dpppo.files import results
    from dpppo.radio.result import Allocation
    from dpppo.report.tables import BASELINE, terminal_tables
    from dpppo.solvers.allocation import Plan, make_plan
    from dpppo.solvers.baselines.optimal import exactness

    def solve(plan: Plan, doing: str) -> list[Allocation]:
        watches = [Watch() for _ in survey.snapshots]
        with showing_progress(doing, lambda: sum(watch.share_done for watch in watches) / len(watches)):
            return interruptibly(lambda: plan.solve_all(survey.snapshots, watches), watches)

    if out:
        results.require_results_fit(out, survey)
    actor = Policy.load(policy, allow_modules) if policy else None
    plan = make_plan(method, policy=actor, refine=refine, kicks=kicks, time_limit_s=time_limit, seed=seed or 0)
    progress.warn_if_compiling()
    name, allocations = plan.name(survey.snapshots[0]), solve(plan, "Allocating")
    if plan.method == "optimal":
        progress.note(exactness(survey.snapshots[0]))
    if out:
        with showing_progress(f"Writing {out.name}"):
            results.save_allocations(out, survey, allocations, force=force)
    baseline = allocations if plan.method == BASELINE else solve(make_plan(BASELINE), f"Running {BASELINE} beside it")
    with showing_progress("Explaining"):
        tables = terminal_tables(survey, {name: allocations, BASELINE: baseline}, with_users=not out)
    print(*tables, sep="\n\n")
    if report:
        from dpppo.report.allocation import save_report

        policy_id = plan.policy.id if plan.policy and name != "search" else None
        given = {"file": source.name, "method": name, "policy": policy_id, "seed": plan.seed, "kicks": kicks}
        with showing_progress(f"Writing {report.name}"):
            save_report(report, survey, allocations, given | options, force=force, baseline=baseline)


@app.command()
def simulate(
    out: Annotated[Path, Option(help="A .npz, .mat or .json file.")],
    source: Annotated[str, Argument(metavar="[PRESET|CONFIG]", help="A preset or a TOML config.")] = "hetnet",
    snapshots: Annotated[int, Option(help="How many to draw.")] = 1,
    assignments: Assignments = None,
    seed: Seed = None,
    force: Force = False,
) -> None:
    """Draw snapshots of a simulated network."""
    from dpppo import files
    from dpppo.core.outputs import replacing
    from dpppo.evaluation.sources import snapshot_stream
    from dpppo.files.array_output import stack_snapshots, write_arrays
    from dpppo.files.survey import counted, sizes
    from dpppo.radio.snapshot import Snapshot

    files.suffix_of(out, files.ARRAY_SUFFIXES)
    drawn, size = 0, ""

    def count(snapshot: Snapshot) -> Snapshot:
        nonlocal drawn, size
        drawn, size = drawn + 1, size or sizes(snapshot)
        return snapshot

    with replacing([out], "simulation", [source], force):
        with showing_progress("Simulating", lambda: drawn / snapshots):
            stream = snapshot_stream(source, snapshots, None, overrides(assignments, seed=seed))
            arrays = stack_snapshots(out, map(count, stream), snapshots)
        with showing_progress(f"Writing {out.name}"):
            write_arrays(out, arrays)
    print(f"{out}: Simulated {counted(snapshots, 'snapshot')} of {size}.")


@app.command()
def evaluate(
    source: Source = None,
    policy: PolicyPath = None,
    snapshots: Annotated[int | None, Option(help="How many. [default: 32, or all of a file's]")] = None,
    seed: Seed = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write CSV, LaTeX, charts and a report here.")] = None,
    assignments: Assignments = None,
    methods: Annotated[str | None, Option(metavar="A,B", help="Only these built-in methods, and jra.")] = None,
    allocator: Annotated[
        list[str] | None, Option(metavar="FILE.py:FUNCTION", help="Add an allocator of yours.")
    ] = None,
    sweep: Annotated[str | None, Option(metavar="KEY=A,B", help="Evaluate at each value of one setting.")] = None,
    values: Values = None,
    missing: Missing = None,
    interferer: Interferers = None,
    force: Force = False,
) -> None:
    """Compare the methods on the same snapshots."""
    from dpppo.core.outputs import require_writable
    from dpppo.evaluation import methods as evaluation
    from dpppo.ppo.policy import policy_file

    options = overrides(assignments, values=values, missing=missing, interferer=interferer, seed=seed, policy=policy)
    if flags := sorted(options.keys() & {"source", "snapshots", "methods", "allocators", "on_progress"}):
        raise InputError(f"{flags[0]} has an option of its own, and is not for --set: see dpppo evaluate --help.")
    if out or sweep:
        from dpppo.report import export
    if out:
        inputs = [source, options.get("data"), options.get("sites"), policy_file(options.get("policy", "shipped"))]
        require_writable([(path, "comparison") for path in export.comparison_files(out, bool(sweep))], inputs, force)
    share_done = 0.0

    def follow(share: float) -> None:
        nonlocal share_done
        share_done = share

    options |= {"snapshots": snapshots, "methods": methods, "on_progress": follow}
    options["allocators"] = load_allocators(allocator or [])
    progress.warn_if_compiling()
    if sweep:
        key, swept = parse_sweep(sweep)
        with showing_progress("Evaluating", lambda: share_done):
            comparisons = evaluation.sweep(source or "hetnet", key, swept, **options)
        print(export.sweep_table(key, comparisons))
        if out:
            export.save_sweep(out, key, comparisons, force=force)
    else:
        with showing_progress("Evaluating", lambda: share_done):
            comparison = evaluation.evaluate(source or "hetnet", **options)
        print(f"{comparison.table()}\n\n{comparison.fairness_table()}")
        if out:
            export.save_comparison(out, comparison, force=force)


@app.command()
def init(
    preset: Annotated[str, Argument(help="The preset to start from.")] = "hetnet",
    out: Annotated[Path, Option(help="The file to write.")] = Path("dpppo.toml"),
    force: Force = False,
) -> None:
    """Write a commented config to start from."""
    from dpppo.core.outputs import replacing
    from dpppo.core.storage import write_atomically
    from dpppo.training.template import config_template

    with replacing([out], "config", force=force):
        write_atomically(out, config_template(preset).encode())
    print(f"Wrote {out}. Edit it, then run: dpppo train {out}")


@app.command()
def status(server: Server = None, assignments: Assignments = None) -> None:
    """Show how a server's run is going."""
    from dpppo.rpc.status import describe_status, fetch_status
    from dpppo.training.configure import load_process_settings

    print(describe_status(fetch_status(load_process_settings(overrides(assignments, server=server)))))


@app.command()
def serve(policy: PolicyPath = None, listen: Listen = None, assignments: Assignments = None) -> None:
    """Answer allocation requests over gRPC."""
    import asyncio

    from dpppo.rpc.process import start_process
    from dpppo.serving import service
    from dpppo.training.configure import load_process_settings

    settings = load_process_settings(overrides(assignments, policy=policy, listen=listen))
    start_process(settings)
    progress.warn_if_compiling()
    asyncio.run(service.serve(settings))


@app.command()
def reproduce(
    figures: Annotated[list[int] | None, Argument(metavar="[FIGURE]...", help="From 3 to 10. [default: all]")] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Work that is already here is not done again.")] = Path(
        "runs/paper"
    ),
    full: Annotated[bool, typer.Option("--full", help="Use the paper's sizes.")] = False,
    force: Force = False,
) -> None:
    """Redraw the paper's figures from real runs."""
    from dpppo import paper

    print(f"Figures: {paper.reproduce(figures, out, full=full, force=force, on_progress=progress.note)}")


@app.command("compile")
def compile_kernels() -> None:
    """Compile the solver now, rather than on its first use."""
    from dpppo.solvers.precompile import precompile

    precompile()


def main() -> None:
    program.run(app)
