"""The `mixmeter` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import typer

app = typer.Typer(
    name="mixmeter",
    help="What share of this stream belongs to each class, when no single item can be classified for sure?",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.callback()
def _commands() -> None:
    pass


def main() -> None:
    app()
