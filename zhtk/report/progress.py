"""Shows a live line on stderr that says what a long run is doing."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from zhtk.report.terminal_escapes import printable
from zhtk.runtime.notes import ProgressHandler, progress_handler


@contextmanager
def live_progress() -> Iterator[None]:
    """Show the progress that is reported inside the block, and clear the line when the block ends."""
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(24)
    display = Progress(
        *columns,
        TimeElapsedColumn(),
        TimeRemainingColumn(compact=True),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=False,
    )
    with display, progress_handler(_updater(display)):
        yield


def _updater(display: Progress) -> ProgressHandler:
    """Return a progress handler that updates `display`. Each new activity replaces the bar with a new one."""

    def update(activity: str, done: float, total: float | None, detail: str) -> None:
        tasks = display.tasks
        if tasks and (tasks[0].fields["activity"] != activity or done < tasks[0].completed):
            display.remove_task(tasks.pop().id)
        task = tasks[0].id if tasks else display.add_task(activity, total=total, activity=activity)
        detail = detail or (f"{done:,.0f}" if done and total is None else "")
        display.update(task, completed=done, description=printable(f"{activity}: {detail}" if detail else activity))

    return update
