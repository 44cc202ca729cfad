"""Fingerprints of texts, and the hashes that saved models hold."""

from zhtk.core.hashing import fingerprints, hash_strings
from zhtk.core.rows import Rows
from zhtk.features.ngrams.counting import contiguous_families, count


def test_fingerprints():
    assert len(set(fingerprints(["怎么开UKey发票？", "怎么开ukey发票", " 怎么 开ＵＫｅｙ发票."]))) == 1
    different = ["1.5%", "15%", "-500", "500", "C++", "C", "好😀", "好😡", "？", "！", "甲乙", "乙甲"]
    assert len(set(fingerprints(different))) == len(different)


def test_hashes_never_change():
    """Saved models hold these values."""
    assert hash_strings(["发票", "a"]).tolist() == [14794016801438943726, 9520079968232100280]
    assert count(Rows(["发a"]), contiguous_families("unit", 2)).indices.tolist() == [
        27762078757985,
        48610016580048,
        238168304048704,
    ]
