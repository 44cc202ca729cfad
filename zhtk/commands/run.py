from zhtk.commands.base import FILES, Arguments, Command, Positional
from zhtk.commands.steps import WITH_MATRICES, run_recipe
from zhtk.steps.recipe import Recipe


def _run(arguments: Arguments) -> None:
    run_recipe(Recipe(arguments["recipe"]), arguments)


COMMAND = Command(
    _run,
    "Apply a whole recipe in one process. The records are those of the same pipe, and come sooner.",
    "zhtk run 'norm | seg --lexicon tax | stop --lexicon tax | desym' questions.jsonl",
    WITH_MATRICES,
    (Positional("recipe", "RECIPE", "a pipe of steps without the word zhtk, in quotes"), FILES),
    writes_records=True,
)
