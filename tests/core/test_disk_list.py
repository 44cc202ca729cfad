"""Columns of very many rows, which wait in a temporary file."""

import numpy as np

from zhtk.core.disk_list import DiskList, LargeListBuilder


def test_a_column_reads_like_the_list_it_was_made_from(monkeypatch):
    monkeypatch.setattr("zhtk.core.disk_list.MAX_IN_MEMORY", 100)
    items, builder = [[str(at)] * (at % 4) for at in range(1000)], LargeListBuilder()
    for start in range(0, 1000, 70):
        builder.extend(items[start : start + 70])
    column, order = builder.finish(), np.random.default_rng(0).integers(1000, size=300)
    assert isinstance(column, DiskList) and list(column) == items and column[-1] == items[-1]
    shuffled = column.take(order)
    assert list(shuffled) == [items[at] for at in order] and shuffled[5:50] == [items[at] for at in order[5:50]]
    assert shuffled.lengths.tolist() == (order % 4).tolist()
