"""`sweep` and `compare`: the commands for many runs."""

import contextlib
import io
import sys
from pathlib import Path
from typing import IO, Annotated, Any

import typer
from typer import Argument, Option

from seqrl_cli.commands import training
from seqrl_cli.commands.options import Imports, Json, Quiet
from seqrl_cli.commands.progress import progress_display
from seqrl_cli.commands.terminal import command, print_json, print_table, printable
from seqrl_cli.contract import InputError, log
from seqrl_cli.numerics.formatting import number


def sweep(
    config: Annotated[Path, Argument(help="A YAML config, or a sweep directory to go on with.")],
    axes: Annotated[
        list[str] | None,
        Argument(
            metavar="[KEY=VALUES]...", help="Such as seed=0..9 train.lr=1e-3,3e-3 'train.lr=log(1e-4,1e-2)'."
        ),
    ] = None,
    out: Annotated[Path | None, Option(help="The sweep directory. Default: runs/CONFIG-sweep.")] = None,
    jobs: Annotated[
        int | None, Option(min=1, help="Trials at a time. Default: as many as the cores allow.")
    ] = None,
    samples: Annotated[int | None, Option(min=1, help="Draws of the random settings. Default: 10.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the trials on this Dask cluster.")
    ] = None,
    trial: Annotated[int | None, Option(metavar="K", help="Run only this trial, in this process.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Freeze and list the trials, and run none.")] = False,
    fail_fast: Annotated[bool, Option("--fail-fast", help="Stop all trials when one fails.")] = False,
    imports: Imports = None,
    quiet: Quiet = False,
) -> None:
    """Run many trials. Repeat it to continue, or to widen the grid. Prints the sweep directory."""
    from seqrl_cli.store.listing import list_runs
    from seqrl_cli.sweeps import groups, running, statistics, trials

    with command(quiet) as stdout:
        directory, frozen = trials.open_sweep(config, axes or [], out, samples, imports or [])
        if dry_run:
            stdout.writelines(f"{k}\t{run.path}\n" for k, run in frozen.items())
            return
        if trial is None:
            with progress_display("steps", quiet) as show:
                running.run_trials(directory, frozen, imports or [], jobs, scheduler, fail_fast, show)
            rows = statistics.compare(groups.group_runs(frozen.values()))
            statuses = {Path(run["run"]): run["status"] for run in list_runs(directory.path)}
            incomplete = "unreadable" in statuses.values() or any(
                statuses.get(run.path) != "finished" for run in frozen.values()
            )
            if incomplete or not quiet:
                _print_comparison(rows, sys.stderr)
            _print_warnings(rows)
            print(directory.path, file=stdout)
            raise typer.Exit(int(incomplete))
        if trial not in frozen:
            raise InputError(f"--trial {trial}: there is no such trial; --dry-run lists them")
    with contextlib.redirect_stdout(io.StringIO()):
        training.resume(frozen[trial].path, imports=imports, quiet=quiet)
    print(directory.path)


def compare(
    paths: Annotated[list[Path], Argument(help="Runs, sweeps, or folders of them.", show_default=False)],
    csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
    json: Json = False,
) -> None:
    """Statistics over seeds, grouped by the settings that differ."""
    from seqrl_cli.sweeps import groups, statistics

    with command() as out:
        rows = statistics.compare(groups.group_runs(groups.runs_in(paths)))
        if json:
            print_json(rows, out)
        elif csv:
            from pandas import DataFrame

            from seqrl_cli.tables.writing import write_table

            write_table(DataFrame(map(_flat, rows)), out.buffer)
        else:
            _print_comparison(rows, out)
        out.flush()  # The warnings go to another stream, and must come last.
        _print_warnings(rows)


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    """A group as one line of a table."""
    single = {name: value for name, value in row.items() if not isinstance(value, list | dict)}
    baselines = {f"baseline_{name}": value for name, value in row["baselines"].items()}
    return row["settings"] | single | baselines


def _print_warnings(rows: list[dict[str, Any]]) -> None:
    """The command shows each one once, however many runs have it."""
    for row in rows:
        for warning in row["warnings"]:
            log.warning("%s", warning)


def _print_comparison(rows: list[dict[str, Any]], file: IO[str]) -> None:
    """What all groups share goes below the table, which keeps it narrow."""
    cells = [_cells(row) for row in rows]
    shared = {
        name: cells[0][name]
        for name in ("score", "failed", "unfinished", "warned", "baselines")
        if len({row[name] for row in cells}) == 1
    }
    header = [name for name in cells[0] if name not in shared]
    print_table(header, ([row[name] for name in header] for row in cells), file)
    if shared:
        footer = "; ".join(f"{name}: {value}" for name, value in shared.items())
        scope = "In each group, " if len(rows) > 1 else ""
        print(printable(scope + footer), file=file)
    for row in (row for row in rows if row["best_on_validation"]):
        best = f"Best on validation: {row['group']} ({number(row['validation'])})"
        print(printable(best), file=file)
    if len(rows) > 1 and not all(row["has_test"] for row in rows):
        print(
            "Runs with data.holdout 0 have no test apart from validation, so none is named best.", file=file
        )


def _cells(row: dict[str, Any]) -> dict[str, Any]:
    baselines = (f"{name} {number(value)}" for name, value in row["baselines"].items())
    return {
        "group": row["group"],
        "runs": row["count"],
        "failed": row["failed"],
        "unfinished": row["unfinished"],
        "warned": row["warned"],
        "score": row["score"] or "-",
        "mean": number(row["mean"]),
        "95% interval": f"{number(row['ci_low'])} to {number(row['ci_high'])}".replace("- to ", ""),
        "IQM": number(row["iqm"]),
        "P(beats best other)": number(row["p_beats_best_other"]),
        "baselines": ", ".join(baselines) or "-",
    }
