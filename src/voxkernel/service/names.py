"""What may be a person's name."""

import unicodedata

from voxkernel.errors import BadRequest

MAX_NAME_LENGTH = 200
# Controls, lone surrogates (bytes that were not text), and line and paragraph separators.
_FORBIDDEN_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
# These make text display in another order. Joiners and direction marks are spelling, and may stay.
_DIRECTION_OVERRIDES = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def clean_name(name: str) -> str:
    """The name as it is stored: NFC, without spaces around it. Case matters."""
    if not isinstance(name, str):
        raise BadRequest(f"A name must be text, not {type(name).__name__}. Write an ID as '007'.")
    name = unicodedata.normalize("NFC", name).strip()
    if len(name) > MAX_NAME_LENGTH:
        raise BadRequest(f"The name has {len(name)} characters. Use at most {MAX_NAME_LENGTH}.")
    categories = set(map(unicodedata.category, name))
    if categories & _FORBIDDEN_CATEGORIES or _DIRECTION_OVERRIDES & set(name):
        raise BadRequest(f"The name {name!a} holds a control character. Use printable text.")
    if categories <= {"Cf", "Zs"}:
        raise BadRequest("The name is empty. Give a name or an ID.")
    return name
