import sys

from zhtk.commands.base import JSON, Arguments, Command
from zhtk.errors import DataError, UsageError, listing
from zhtk.io.batch import ReadOptions
from zhtk.io.formats import extension
from zhtk.io.reader import Reader
from zhtk.io.writer import Writer, write_all
from zhtk.lazy import resolve
from zhtk.options import Option
from zhtk.report.collected import collect
from zhtk.report.documents import EXTENSIONS, FORMATS, render, terminal
from zhtk.rows import Record


def format_of_report(path: str) -> str:
    if extension(path) not in EXTENSIONS:
        raise UsageError(f"cannot tell the report's format from {path}. End it in one of {listing(EXTENSIONS)}")
    return EXTENSIONS[extension(path)]


def write_report(rows: list[Record], path: str | None, format: str | None) -> None:
    format = format or (format_of_report(path) if path else "table" if sys.stdout.isatty() else "json")
    if format == "table":
        if path:
            raise UsageError("a table is for a terminal. For a file, use markdown")
        resolve("report.terminal:show")(terminal(rows))
    else:
        with Writer(path, format).opened() as file:
            write_all(file, render(rows, format))


def _run(arguments: Arguments) -> None:
    source = Reader(arguments["files"], ReadOptions(needs_text=False, keeps_names=True))
    try:
        write_report(collect(source), arguments["output"], "json" if arguments["json"] else arguments["to"])
    except (KeyError, TypeError) as error:
        raise DataError(f"the rows are not as zhtk grid, train or eval wrote them ({error!r})") from None


COMMAND = Command(
    _run,
    """Render result rows as a table, Markdown, LaTeX, CSV or one self-contained HTML page. The rows are those of
    zhtk grid, or what zhtk train and zhtk eval print in a loop of your own.""",
    "zhtk grid q.jsonl -o results.jsonl && zhtk report results.jsonl -o results.html\n"
    "for kind in lr svm nb; do zhtk train q.jsonl --model $kind; done | zhtk report",
    (
        Option("output", "write here; the extension sets the format", metavar="FILE", short="o"),
        Option("to", f"the format: {', '.join(FORMATS)}", choices=FORMATS, metavar="FORMAT"),
        JSON,
    ),
)
