"""The option of every verb that reads a list or a table."""

from typing import Annotated

import typer

EncodingOption = Annotated[
    str | None,
    typer.Option(
        "--encoding",
        metavar="NAME",
        help="Of lists with no byte-order mark, such as windows-1252 for Excel's CSV. Default: UTF-8.",
    ),
]
