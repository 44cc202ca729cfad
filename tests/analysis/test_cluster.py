import json
import tracemalloc
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import cli, topical
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from zhtk.analysis.cluster import cluster

LINKAGES = ("single", "complete", "average", "ward")
WAYS = [("kmeans", ""), ("som", ""), *(("hierarchical", name) for name in (*LINKAGES, "divisive"))]


def blobs(rows, count=5):
    truth = np.arange(rows) % count
    return (np.eye(8)[truth] + np.random.default_rng(0).normal(0, 0.05, (rows, 8))).astype(np.float32), truth


@pytest.mark.parametrize(("method", "joining"), WAYS)
def test_finds_clear_groups_and_their_number(method, joining):
    points, truth = blobs(300)
    assert adjusted_rand_score(truth, cluster(points, method, joining, None, 0).clusters) == 1


@pytest.mark.parametrize("joining", LINKAGES)
def test_linkages_are_scipys(joining):
    points = np.random.default_rng(1).random((80, 3), np.float32)
    theirs = fcluster(linkage(points, joining), 6, "maxclust")
    assert adjusted_rand_score(theirs, cluster(points, "hierarchical", joining, 6, 0).clusters) == 1


def test_a_hierarchy_of_many_rows_stays_small():
    points, truth = blobs(60_000)
    tracemalloc.start()
    found = cluster(points, "hierarchical", "average", 5, 0).clusters
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6  # all distances would take 14 GB
    assert adjusted_rand_score(truth, found) == 1


@pytest.mark.parametrize("method", ["kmeans", "hierarchical", "som"])
def test_adds_a_field_and_describes_and_draws(method):
    rows = [*topical(400, 1), {"text": "", "cluster": "mine"}]
    rows[0]["text"] += " <b>&\x1b"
    summary = cli(f"cluster --method {method} -k 4 --plot a.svg -o out.jsonl", rows).json
    found = cli("convert out.jsonl").records
    assert found[-1] == {"text": "", "cluster_orig": "mine", "cluster": None}
    assert [row["text"] for row in found] == [row["text"] for row in rows]
    labels, clusters = ([row[name] for row in found[:-1]] for name in ("label", "cluster"))
    assert 0.6 < summary["nmi"] == pytest.approx(normalized_mutual_info_score(labels, clusters))
    assert [one["rows"] for one in summary["clusters"]] == sorted(np.bincount(clusters), reverse=True)
    assert summary["purity"] == pytest.approx(sum(one["purity"] * one["rows"] for one in summary["clusters"]) / 400)
    drawn = "".join(ElementTree.fromstring(Path("a.svg").read_bytes()).itertext())
    assert all(one["keywords"][0] in drawn for one in summary["clusters"])


def test_uses_the_vector_and_never_the_label():
    points, truth = blobs(60, 3)
    rows = [{"text": "一样的话", "vector": point, "label": at % 2} for at, point in enumerate(points.tolist())]
    result = cli("cluster", rows)
    assert adjusted_rand_score(truth, [row["cluster"] for row in result.records]) == 1
    assert json.loads(result.err)["k"] == 3


@pytest.mark.parametrize(("method", "joining"), WAYS[:3] + WAYS[-1:])
def test_fewer_rows_than_clusters(method, joining):
    options = f"--linkage {joining}" if joining else f"--method {method}"
    assert [row["cluster"] for row in cli(f"cluster -k 5 {options}", "开发票\n交社保\n开发票\n").records] == [0, 1, 0]


def test_one_row_and_none():
    assert cli("cluster", "开发票\n").json["cluster"] == 0
    assert "empty" in cli("cluster", "").err
