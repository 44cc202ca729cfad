from zhtk.commands.base import FILES, MANY_FILES, Arguments, Command, Positional, reader, stream_each_file
from zhtk.commands.steps import WITH_MATRICES, run_recipe
from zhtk.errors import UsageError
from zhtk.io import MATRIX_FORMATS
from zhtk.steps.recipe import Recipe


def _run(arguments: Arguments) -> None:
    recipe = Recipe(arguments["recipe"])
    if not (arguments["out_dir"] or arguments["scheduler"]):
        run_recipe(recipe, arguments)
    elif recipe.learns or arguments["to"] in MATRIX_FORMATS:
        raise UsageError("--out-dir treats each file alone, and this needs all rows at once. Use -o")
    else:
        recipe.remember()
        stream_each_file(reader(arguments, passes_columns_on=True), recipe.update, str(recipe), arguments)


COMMAND = Command(
    _run,
    "Apply a whole recipe in one process. The records are those of the same pipe, and come sooner.",
    "zhtk run 'norm | seg --lexicon tax | stop --lexicon tax | desym' questions.jsonl\n"
    "zhtk run 'norm | seg' corpus/*.jsonl.gz --out-dir cut",
    (*MANY_FILES, *WITH_MATRICES),
    (Positional("recipe", "RECIPE", "a pipe of steps without the word zhtk, in quotes"), FILES),
    writes_records=True,
)
