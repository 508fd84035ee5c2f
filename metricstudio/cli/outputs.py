"""Where a comparison's results go."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from metricstudio.cli import printing
from metricstudio.cli.arguments import check_output
from metricstudio.core import progress
from metricstudio.core.errors import InputError
from metricstudio.core.files import write_text
from metricstudio.data.source import Source

if TYPE_CHECKING:
    from metricstudio.storage.project import Project


@dataclass(frozen=True)
class Outputs:
    save: Path | None = None
    report: Path | None = None
    table: Path | None = None
    every_figure: bool = False
    as_json: bool = False
    swept: bool = False

    def check(self, source: Source | None, project: Path | None = None) -> None:
        if self.table and self.table.suffix.lower() not in (".csv", ".md", ".tex"):
            raise InputError("--table takes a name that ends in .csv, .md or .tex.")
        inputs = (source.path, source.test, source.pairs) if source else ()
        check_output(self.save, *inputs)
        for path in (self.report, self.table):
            check_output(path, project, *inputs)
        named = [path.resolve() for path in (self.save, self.report, self.table) if path]
        if len(set(named)) < len(named):
            raise InputError("--save, --report and --table each need a file of their own.")

    @property
    def _unfinished(self) -> Path | None:
        return self.save.with_stem(f"{self.save.stem}.unfinished") if self.save else None

    @contextmanager
    def keeping_finished_runs(self) -> Iterator[None]:
        """Show progress. With --save, keep the runs so far beside that file, which stays whole until the end."""
        from metricstudio.experiment.result import Result
        from metricstudio.storage.project import save_project

        so_far: list[Result] = []

        def keep(event: object) -> None:
            if isinstance(event, Result):
                so_far[:] = [event]
            if self._unfinished and isinstance(event, Result) and len(event.runs) < len(event.experiment.methods):
                with suppress(InputError), progress.monitored(progress.Monitor()):  # the last save reports trouble
                    save_project(event, self._unfinished)

        try:
            with printing.progress_line(), progress.intercepted(keep):
                yield
        except KeyboardInterrupt:
            if so_far and not self.as_json:
                printing.print_result(so_far[0], self.every_figure)
            if so_far and self._unfinished:
                print(f"Stopped. The finished runs are in {self._unfinished}.", file=sys.stderr)
            raise

    def deliver(self, project: "Project") -> None:
        """A closed pipe does not cost the files, nor an unwritable file the printed figures."""
        result = project.result
        if result.runs and all(run.failure for run in result.runs):
            raise InputError(f"{result.runs[0].method.title} failed. {result.runs[0].failure}")
        try:
            self._print(project)
        finally:
            self._write(project)

    def _print(self, project: "Project") -> None:
        from metricstudio.experiment.export import result_as_dict
        from metricstudio.experiment.sweep import speed_remark, winner_remark
        from metricstudio.storage.project import record_of

        result = project.result
        remarks = list(filter(None, [winner_remark(result.runs), speed_remark(result.runs)])) if self.swept else []
        if self.as_json:
            plain = result_as_dict(result, record_of(result.dataset).summary if project.missing else None)
            printing.print_failures(result)
            printing.print_json(plain | {"notes": [*plain["notes"], *remarks]})
        else:
            printing.print_result(result, self.every_figure, remarks)
        sys.stdout.flush()

    def _write(self, project: "Project") -> None:
        from metricstudio.experiment.figures import FIGURES
        from metricstudio.experiment.tables import table_text
        from metricstudio.storage.project import save_project

        result = project.result
        if self.save and self._unfinished:
            save_project(project, self.save)
            self._unfinished.unlink(missing_ok=True)
        if self.table:
            figures = list(FIGURES) if self.every_figure else None
            write_text(self.table, table_text(self.table.suffix, result.runs, figures))
        if self.report:
            from metricstudio.gui.report import write_report

            write_report(result, self.report)
