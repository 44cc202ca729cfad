"""The table of steps. A new step is one file and one row here."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from zhtk.core.errors import UsageError, unknown
from zhtk.runtime.lazy import resolve


class StepEntry(NamedTuple):
    target: str
    summary: str
    makes: str = ""  # the field that the step adds
    needs: str = ""
    tags_option: str | None = None  # the option with which the step also adds part-of-speech tags
    needs_whole_text: bool = False  # it looks for patterns that most other steps would take apart
    keeps_text_whole: bool = False  # it takes nothing apart, so it may come before such a step


STEPS = {
    "seg": StepEntry("seg:Seg", "cut text into words", makes="tokens", tags_option="--pos"),
    "stop": StepEntry("stop:Stop", "remove stop words and stop phrases"),
    "desym": StepEntry("desym:Desym", "remove punctuation and symbols"),
    "norm": StepEntry("norm:Norm", "unify widths, look-alike characters and white space", keeps_text_whole=True),
    "mask": StepEntry("mask:Mask", "replace phone numbers, ids, e-mails, URLs and plates", needs_whole_text=True),
    "lower": StepEntry("lower:Lower", "make letters lower case", keeps_text_whole=True),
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
LATENESS = {"heads": 1, "vector": 2}  # these describe the tokens, so nothing may edit them afterwards
_UNKNOWN_STEP = StepEntry("", "")  # a record's `_steps` may name a step that this zhtk does not have


def step_entry(name: str) -> StepEntry:
    if name not in STEPS:
        raise unknown("step", name, STEPS)
    return STEPS[name]


def step_class(name: str) -> type[Any]:
    """Import and return the subclass of `Step` that has this name. `Step` is not named here, as it reads the table."""
    found: type[Any] = resolve(f"steps.{step_entry(name).target}")
    return found


def check_order(names: Sequence[str], present: Sequence[str] = (), new: int = 0) -> None:
    """Refuse an order that cannot work. `present` are the fields of the rows that reach the last `new` steps."""
    makes = [STEPS.get(name, _UNKNOWN_STEP).makes for name in names]
    once = [at for at, field in enumerate(makes) if not field or field not in makes[:at]]
    right = _whole_text_first([names[at] for at in sorted(once, key=lambda at: LATENESS.get(makes[at], 0))])
    if len(once) < len(names):
        twice = next(name for at, name in enumerate(names) if at not in once)
        raise UsageError(f"{twice} cannot run twice. Use: {' | '.join(right)}")
    if right != list(names):
        early, late = next((name, right[at]) for at, name in enumerate(names) if name != right[at])
        raise UsageError(f"{late} must come before {early}, whose result it would spoil. Use: {' | '.join(right)}")
    for name, field in list(zip(names, makes, strict=True))[len(names) - new :]:
        if field in present:
            raise UsageError(f"the rows have '{field}' of their own. Leave out {name}, or remove that field")


def _whole_text_first(names: list[str]) -> list[str]:
    """Return the names, with the steps that need the whole text in front if an earlier step would take it apart."""
    entries = {name: STEPS.get(name, _UNKNOWN_STEP) for name in names}
    for name in names:
        if entries[name].needs_whole_text:
            break
        if not entries[name].keeps_text_whole:
            return sorted(names, key=lambda other: not entries[other].needs_whole_text)
    return names
