import os

from zhtk.commands.base import JSON, MODEL_FILE, Arguments, Command, Positional, report
from zhtk.errors import UsageError
from zhtk.models import file
from zhtk.models.model import restore


def _run(arguments: Arguments) -> None:
    path = arguments["path"] or arguments["model"]
    if not path:
        raise UsageError("give the model file, as in: zhtk info linear.zhtk")
    contents = file.read(path)
    model = restore(contents, path)
    lexicons = model.recipe.lexicons
    sizes = {lexicon.reference: len(lexicon.words + lexicon.stop + lexicon.terms) for lexicon in lexicons}
    about = {"model": path, "bytes": os.path.getsize(path), "format": contents.manifest["format"], **model.manifest()}
    about |= {"versions": contents.manifest["versions"], "lexicons": sizes}
    report(about, "models:information", arguments)


COMMAND = Command(
    _run,
    "Show what is in a model file: its kind, parameters, steps, lexicons, classes and scores.",
    "zhtk info linear.zhtk",
    (MODEL_FILE, JSON),
    (Positional("path", "MODEL", "the model file", "?"),),
)
