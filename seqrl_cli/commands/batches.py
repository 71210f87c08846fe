"""`sweep` and `compare`: the commands for many runs."""

import contextlib
import io
import sys
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any, Literal, NoReturn

import typer
from typer import Argument, Option

from seqrl_cli.commands import training
from seqrl_cli.commands.options import Checkpoint, Imports, Json, Labels, Quiet
from seqrl_cli.commands.progress import progress_display
from seqrl_cli.commands.terminal import command, print_json, print_table, printable
from seqrl_cli.contract import InputError, log
from seqrl_cli.numerics.formatting import number

if TYPE_CHECKING:
    from seqrl_cli.store.sweep import SweepDirectory
    from seqrl_cli.sweeps.running import Place
    from seqrl_cli.sweeps.trials import Trials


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
    search: Annotated[
        Literal["random", "tpe"], Option(help="With tpe, each draw learns from the earlier ones' validation.")
    ] = "random",
    prune: Annotated[bool, Option("--prune", help="Stop poor candidates early.")] = False,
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
    from seqrl_cli.sweeps import running, trials

    with command(quiet) as stdout:
        place = running.Place(imports or [], jobs, scheduler, fail_fast)
        if search == "tpe" or prune:
            if dry_run or trial is not None or config.is_dir():
                raise InputError(
                    "a search makes its trials as it goes; give its config, without --dry-run or --trial"
                )
            directory = trials.sweep_directory(config, out)
            frozen, has_ended = _search(config, axes or [], samples, directory, search, prune, place, quiet)
            _conclude(directory, frozen, has_ended, quiet, stdout)
        directory, frozen = trials.open_sweep(config, axes or [], out, samples, imports or [])
        if dry_run:
            stdout.writelines(f"{k}\t{run.path}\n" for k, run in frozen.items())
            return
        if trial is None:
            with progress_display("steps", quiet) as show:
                running.run_trials(directory, frozen, place, show)
            _conclude(directory, frozen, True, quiet, stdout)
        if trial not in frozen:
            raise InputError(f"--trial {trial}: there is no such trial; --dry-run lists them")
    with contextlib.redirect_stdout(io.StringIO()):
        training.resume(frozen[trial].path, imports=imports, quiet=quiet)
    print(directory.path)


def _search(
    config: Path,
    words: list[str],
    samples: int | None,
    directory: SweepDirectory,
    method: str,
    prune: bool,
    place: Place,
    quiet: bool,
) -> tuple[Trials, bool]:
    from seqrl_cli.runner.imports import load_imports
    from seqrl_cli.sweeps.search import Search
    from seqrl_cli.sweeps.trials import Plan

    import_hashes = load_imports(place.imports)
    search = Search(Plan.read(config, words, samples), directory, import_hashes, prune)
    with progress_display("candidates", quiet) as show:
        has_ended = search.run(method, place, show)
    return search.trials, has_ended


def _conclude(
    directory: SweepDirectory, frozen: Trials, has_ended: bool, quiet: bool, stdout: IO[str]
) -> NoReturn:
    from seqrl_cli.store.listing import list_runs
    from seqrl_cli.sweeps import groups, statistics

    rows = statistics.by_validation(statistics.compare(groups.group_runs(frozen.values())))
    statuses = {Path(run["run"]): run["status"] for run in list_runs(directory.path)}
    are_done = all(statuses.get(run.path) in ("finished", "pruned") for run in frozen.values())
    is_complete = has_ended and are_done and "unreadable" not in statuses.values()
    if not (is_complete and quiet):
        _print_comparison(rows, sys.stderr)
    _print_warnings(rows)
    best = statistics.winner(rows)
    if has_ended and best:
        directory.keep_as_best(Path(best["runs"][0]))
    print(directory.path, file=stdout)
    raise typer.Exit(int(not is_complete))


def compare(
    paths: Annotated[list[Path], Argument(help="Runs, sweeps, or folders of them.", show_default=False)],
    table_format: Annotated[
        Literal["text", "markdown", "latex"], Option("--format", help="The last two are for a paper.")
    ] = "text",
    against: Annotated[
        str | None, Option(metavar="LABEL", help="Give each group's difference from this one.")
    ] = None,
    label: Labels = None,
    checkpoint: Checkpoint = "best",
    csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
    json: Json = False,
    imports: Imports = None,
) -> None:
    """Statistics over seeds, grouped by the settings that differ, best on validation first."""
    from seqrl_cli.runner.imports import load_imports
    from seqrl_cli.sweeps import groups, statistics, tables

    with command() as out:
        found = groups.labelled(groups.group_runs(groups.runs_in(paths)), label or [])
        if checkpoint == "last":
            load_imports(imports or ())
            found = groups.scored_on_last(found)
        rows = [row | {"checkpoint": checkpoint} for row in statistics.compare(found)]
        scored = [row for row in _unpruned(rows) if row["scores"]]
        if against or (table_format != "text" and len(scored) > 1):
            statistics.set_against(rows, against or scored[0]["group"])
        rows = statistics.by_validation(rows)
        if json:
            print_json(rows, out)
        elif csv:
            from pandas import DataFrame

            from seqrl_cli.tables.writing import write_table

            write_table(DataFrame(map(_flat, rows)), out.buffer)
        elif table_format == "text":
            _print_comparison(rows, out, checkpoint)
        else:
            print(printable(getattr(tables, table_format)(_unpruned(rows), checkpoint)), file=out)
        out.flush()  # The warnings go to another stream, and must come last.
        _print_warnings(rows)


def _unpruned(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [row for row in rows if not row["pruned"]] or rows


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


def _print_comparison(rows: list[dict[str, Any]], file: IO[str], checkpoint: str = "best") -> None:
    """What all groups share goes below the table, which keeps it narrow."""
    from seqrl_cli.sweeps import tables

    pruned = len(rows) - len(_unpruned(rows))
    rows = _unpruned(rows)
    cells = [tables.cells(row) for row in rows]
    shared = {
        name: cells[0][name]
        for name in ("score", "failed", "unfinished", "warned", "baselines")
        if len({row[name] for row in cells}) == 1
    }
    header = [name for name in cells[0] if name not in shared]
    lines = [[row[name] for name in header] for row in cells]
    print_table(header, lines, file)
    if shared:
        footer = "; ".join(f"{name}: {value}" for name, value in shared.items())
        scope = "In each group, " if len(rows) > 1 else ""
        print(printable(scope + footer), file=file)
    if checkpoint == "last":
        print("The test scores are those of each run's last checkpoint.", file=file)
    if pruned:
        print(f"Candidates that were pruned, and are not shown: {pruned:,}.", file=file)
    for row in rows:
        if row["best_on_validation"]:
            best = f"Best on validation: {row['group']} ({number(row['validation'])})"
            print(printable(best), file=file)
    have_tests = all(row["has_test"] for row in rows)
    if len(rows) > 1 and not have_tests:
        print(
            "Runs with data.holdout 0 have no test apart from validation, so none is named best.", file=file
        )
