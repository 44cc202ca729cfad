from zhtk.commands.base import (
    INPUT,
    JSON,
    OUTPUT,
    SEED,
    Arguments,
    Command,
    reader,
    report,
    showing_progress,
    writer,
)
from zhtk.errors import UsageError
from zhtk.explore.corpus import Corpus, digest_batch
from zhtk.io.atomic import check_writable, replacing
from zhtk.io.formats import extension
from zhtk.io.records import set_aside
from zhtk.lazy import resolve
from zhtk.options import Option
from zhtk.text.segmenter import Segmenter

_MOST_CLUSTERS = 2000


def _run(arguments: Arguments) -> None:
    method, linkage, picture = arguments["method"], arguments["linkage"], arguments["plot"]
    method = method or ("hierarchical" if linkage else "kmeans")
    if linkage and method != "hierarchical":
        raise UsageError("--linkage is for --method hierarchical")
    source = reader(arguments)
    sink = writer(arguments)
    if picture:
        if extension(picture) not in (".svg", ".html"):
            raise UsageError("--plot draws an .svg or .html file, which any browser shows")
        check_writable(picture)
    with showing_progress():
        batches = list(source)
        corpus = Corpus.join(digest_batch(Segmenter(), batch) for batch in batches)
        records = [record for batch in batches for record in batch.records]
        placed, points = resolve("explore.points:points_of")(records, arguments["clusters"], arguments["seed"])
        found = resolve("explore.cluster:cluster")(
            points, method, linkage or "ward", arguments["clusters"], arguments["seed"]
        )
        summary = {"method": method} | resolve("explore.cluster_summary:summarise")(
            corpus, placed, points, found.clusters
        )
    set_aside(records, ["cluster"])
    clusters = dict(zip(placed.tolist(), found.clusters.tolist(), strict=True))
    for row, record in enumerate(records):
        record["cluster"] = clusters.get(row)
    if picture:
        with replacing(picture) as file:
            file.write(resolve("report.clusters:plot")(summary, found, extension(picture) == ".html").encode())
    sink.write(map(sink.pack, batches))
    report(summary, "clusters:summary", arguments, on_stderr=not sink.path)


COMMAND = Command(
    _run,
    """Add `cluster`, numbered from the largest, and describe each cluster by its keywords and typical texts. It uses
    the rows' `vector` if they have one. Labels play no part, but NMI and purity are reported against them.

    The summary goes to stdout if the rows go to a file, and else to stderr.""",
    "zhtk cluster 工单.xlsx -k 12 -o 分组.xlsx\nzhtk cluster q.jsonl --linkage ward --plot tree.svg -o out.jsonl",
    (
        Option("method", "som is a self-organising map (default: kmeans)", choices=("kmeans", "hierarchical", "som")),
        Option(
            "clusters", "how many; by default the clearest from 2 to 40", int, short="k", least=2, most=_MOST_CLUSTERS
        ),
        Option(
            "linkage",
            "of a hierarchy; divisive splits from the top (default: ward)",
            choices=("ward", "average", "complete", "single", "divisive"),
        ),
        Option("plot", "draw the dendrogram, or som's map: .svg or .html", metavar="FILE"),
        SEED,
        JSON,
        *OUTPUT,
        *INPUT,
    ),
    writes_records=True,
)
