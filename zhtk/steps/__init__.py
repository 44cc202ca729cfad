"""The table of steps. A new step is one file and one row here."""

from typing import TYPE_CHECKING, NamedTuple

from zhtk.errors import unknown
from zhtk.lazy import resolve

if TYPE_CHECKING:
    from zhtk.steps.base import Step


class StepEntry(NamedTuple):
    target: str
    summary: str
    makes: str = ""  # the field that the step adds
    needs: str = ""


STEPS = {
    "seg": StepEntry("seg:Seg", "cut text into words", makes="tokens"),
    "stop": StepEntry("stop:Stop", "remove stop words and stop phrases"),
    "desym": StepEntry("desym:Desym", "remove punctuation and symbols"),
    "norm": StepEntry("norm:Norm", "unify widths, look-alike characters and white space"),
    "lower": StepEntry("lower:Lower", "make letters lower case"),
    "nonum": StepEntry("nonum:Nonum", "remove numbers, or replace them with a placeholder"),
    "stem": StepEntry("stem:Stem", "cut words of spaced scripts to their stems"),
    "lemma": StepEntry("lemma:Lemma", "put words of spaced scripts in their dictionary form"),
    "spell": StepEntry("spell:Spell", "correct English spelling"),
    "unglue": StepEntry("unglue:Unglue", "split English words that run together"),
    "rare": StepEntry("rare:Rare", "remove words that occur in few rows"),
    "hash": StepEntry("hash:Hash", "replace words with a fixed number of buckets"),
    "parse": StepEntry("parse:Parse", "add each token's syntactic head", makes="heads", needs="tokens"),
    "vectorize": StepEntry("vectorize:Vectorize", "turn rows into TF-IDF, counts or word vectors", makes="vector"),
}


def step_entry(name: str) -> StepEntry:
    if name not in STEPS:
        raise unknown("step", name, STEPS)
    return STEPS[name]


def step_class(name: str) -> "type[Step]":
    found: type[Step] = resolve(f"steps.{step_entry(name).target}")
    return found
