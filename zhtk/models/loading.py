"""From a model file to a model, with every part checked against the others."""

import os

from zhtk.core.arrays import unnest
from zhtk.core.errors import DamagedModelError, DataError, UsageError
from zhtk.core.labels import class_name
from zhtk.io.batch import Columns, as_names
from zhtk.io.files.cache import digest_of
from zhtk.io.model_file import archive
from zhtk.io.model_file.state import State, require
from zhtk.models import KINDS, kind_class
from zhtk.models.calibration import Calibration
from zhtk.models.labelling import LABELLINGS
from zhtk.models.manifest import Manifest
from zhtk.models.migration import migrated
from zhtk.models.model import Model
from zhtk.models.off_topic.detector import Profile
from zhtk.models.seen import SeenTexts, cache_key_of
from zhtk.steps import step_class
from zhtk.steps.recipe import Recipe
from zhtk.text.lexicon import Lexicon


def load(path: str | os.PathLike[str], device: str = "auto") -> Model:
    """Open a model file. Nothing in it is run, and nothing outside it is read."""
    model = restore(archive.read(os.fspath(path)), os.fspath(path))
    model.classifier.device = device
    model.recipe.on(device)
    return model


def restore(contents: archive.Contents, path: str) -> Model:
    try:
        manifest, arrays = migrated(contents.manifest, contents.arrays)
        if manifest["kind"] not in KINDS:
            raise DataError(f"{path} is a '{manifest['kind']}' model, which this zhtk does not have. Upgrade zhtk")
        return _restore(manifest, contents.lexicons, State(arrays))
    except (DamagedModelError, UsageError) as error:
        raise archive.damaged(path, error) from None


def _restore(manifest: Manifest, lexicons: dict[str, str], state: State) -> Model:
    names = list(map(class_name, manifest["labels"]))
    require(len(set(names) - {None}) == len(names) > 1, "its labels are blank, repeated or too few")
    classifier = kind_class(manifest["kind"])(manifest["kind"], manifest["parameters"])
    classifier.state = unnest("classifier", state.arrays)
    classifier.check_state(state.part("classifier"), len(names))
    sharpness, offset, power = (float(manifest["calibration"][name]) for name in ("sharpness", "offset", "power"))
    require(0 < sharpness < 1e6 and abs(offset) < 1e6 and 0 < power < 100, "its calibration is out of range")
    divisors = manifest["seen_divisors"]
    seen = [(divisor, state.array(f"seen.{at}", "u", None)) for at, divisor in enumerate(divisors)]
    require(all(len(remainders) < divisor < 2**64 for divisor, remainders in seen), "its fingerprints do not fit")
    require("zhtk" in manifest["versions"] and manifest["training"]["rows"] >= 0, "its history is missing")
    state.words("words")
    return Model(
        classifier,
        _restore_recipe(manifest, lexicons, state),
        manifest["labels"],
        LABELLINGS[manifest["labelling"]],
        list(manifest["own_fields"]),
        Calibration(sharpness, offset, power),
        Columns(as_names(manifest["fields"]["text"]), as_names(manifest["fields"]["label"]), manifest["label_sep"]),
        state.arrays["words"],
        SeenTexts(tuple(seen), cache_key=cache_key_of(manifest["steps"], state.arrays)),
        manifest["training"],
        Profile.from_state(state.part("profile")) if "profile" in state else None,
    )


def _restore_recipe(manifest: Manifest, lexicons: dict[str, str], state: State) -> Recipe:
    def find(reference: str) -> Lexicon:
        name, _, digest = reference.rpartition("@")
        require(digest_of(lexicons.get(digest, "").encode()) == digest, f"it lacks the lexicon {reference}")
        try:
            return Lexicon.from_content(name, lexicons[digest])
        except ValueError:
            raise DamagedModelError(f"the lexicon {reference} cannot be read") from None

    steps = [step_class(entry["step"])(entry["step"], entry["options"], find) for entry in manifest["recipe"]]
    for at, step in enumerate(steps):
        step.state = unnest(f"step{at}", state.arrays)
        step.check_state(state.part(f"step{at}"))
    return Recipe(steps)


class Information(Manifest):
    model: str  # the file
    bytes: int
    lexicons: dict[str, int]  # each one's entries


def information(path: str) -> Information:
    contents = archive.read(path)
    model = restore(contents, path)
    sizes = {found.reference: len(found.words + found.stop + found.terms) for found in model.recipe.lexicons}
    manifest = model.manifest()
    manifest.update({"format": contents.manifest["format"], "versions": contents.manifest["versions"]})
    return {"model": path, "bytes": os.path.getsize(path), **manifest, "lexicons": sizes}
