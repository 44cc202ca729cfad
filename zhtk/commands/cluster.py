import sys
from typing import Annotated, Literal

from typer import Option

from zhtk.analysis.corpus import Corpus, digest_batch
from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson, Input, Output, Seed
from zhtk.commands.shared.printing import print_bytes, showing_progress, wants_table
from zhtk.core.errors import UsageError
from zhtk.io.files.atomic import check_writable
from zhtk.io.files.source import extension
from zhtk.io.formats.jsonl import dumps
from zhtk.io.records import set_aside
from zhtk.io.writer import write_all
from zhtk.runtime.lazy import import_extra
from zhtk.text.segmenter import Segmenter


@command("zhtk cluster 工单.xlsx -k 12 -o 分组.xlsx\nzhtk cluster q.jsonl --linkage ward --plot tree.svg -o out.jsonl")
def cluster(
    *,
    method: Annotated[
        Literal["kmeans", "hierarchical", "som"] | None, Option(help="som is a self-organising map (default: kmeans)")
    ] = None,
    count: Annotated[
        int | None,
        Option("--clusters", "-k", metavar="N", min=2, max=2000, help="how many; by default the clearest from 2 to 40"),
    ] = None,
    linkage: Annotated[
        Literal["ward", "average", "complete", "single", "divisive"] | None,
        Option(
            metavar="NAME",
            help="of a hierarchy: ward (the default), average, complete, single, or divisive, from the top",
        ),
    ] = None,
    plot: Annotated[
        str | None, Option(metavar="FILE", help="draw the dendrogram, or som's map: .svg, .html, .pdf or .png")
    ] = None,
    wordvec: Annotated[bool, Option("--wordvec", help="group by meaning too, with pretrained word vectors")] = False,
    vectors: Annotated[
        str | None, Option(metavar="NAME", help="other vectors for --wordvec: a hub name, a folder or a file")
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    output: Output,
    rows_in: Input,
) -> None:
    """Add `cluster`, numbered from the largest, and describe each cluster by its keywords and typical texts. It uses
    the rows' `vector` if they have one. Labels play no part, but NMI and purity are reported against them.

    The summary goes to stdout if the rows go to a file, and else to stderr.
    """
    method = method or ("hierarchical" if linkage else "kmeans")
    if linkage and method != "hierarchical":
        raise UsageError("--linkage is for --method hierarchical")
    source, sink = rows_in.reader(), output.writer(only_adds_fields=True)
    if plot:
        if extension(plot) not in (".svg", ".html", ".pdf", ".png"):
            raise UsageError("--plot draws an .svg, .html, .pdf or .png file")
        import_extra("matplotlib", "plot")
        check_writable(plot)
    # scikit-learn takes a second to import, which help and mistakes need not wait for.
    from zhtk.analysis import cluster as clustering
    from zhtk.analysis.cluster_summary import summarise
    from zhtk.analysis.projection import project, with_meaning
    from zhtk.features.word_vectors.sources import DEFAULT_VECTORS, load_vectors
    from zhtk.report import clusters, terminal

    with showing_progress():
        batches = list(source)
        corpus = Corpus.join(digest_batch(Segmenter(), batch) for batch in batches)
        records = [record for batch in batches for record in batch.records]
        word_vectors = load_vectors(vectors or DEFAULT_VECTORS) if wordvec or vectors else None
        placed, points = project(records, count, seed)
        if word_vectors:
            points = with_meaning(points, [records[row] for row in placed], word_vectors)
        found = clustering.cluster(points, method, linkage or "ward", count, seed)
        summary = {"method": method} | summarise(corpus, placed, points, found.clusters)
    set_aside(records, ["cluster"])
    cluster_of = dict(zip(placed.tolist(), found.clusters.tolist(), strict=True))
    for row, record in enumerate(records):
        record["cluster"] = cluster_of.get(row)
    if plot:
        print_bytes(clusters.plot(summary, found, extension(plot)[1:]), plot)
    sink.write(map(sink.pack, batches))
    beside = sys.stdout if sink.path else sys.stderr
    if wants_table(as_json, beside):
        terminal.show(clusters.summary(summary), beside)
    else:
        write_all(beside.buffer, dumps(summary) + b"\n")
