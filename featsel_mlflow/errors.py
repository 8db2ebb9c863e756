"""The error for input that the user can mend, and the wording that helps them to."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and the fix, so it needs no traceback."""


class LoggingError(RuntimeError):
    """The results exist on disk, but did not reach the tracking store."""


class InputWarning(UserWarning):
    """Input was usable, but in a way that the user should know about."""


def without_credentials(text: str) -> str:
    """Any text, with the user, password and query cut out of each URI in it."""
    text = re.sub(r"(?<=://)(?![^\s/@:]*(:\d+)?([/\s]|$))\S*@", "", text)
    return re.sub(r"(://[^\s?]*)\?[^\s'\")]*", r"\1", text)


def listed(names: Iterable[object], most: int = 8) -> str:
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def unknown(kind: str, name: object, valid: Iterable[object]) -> InputError:
    """An error for a name that does not exist, offering the nearest one that does."""
    by_folded = {str(option).casefold(): str(option) for option in valid}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1)
    if nearest:
        return InputError(f"There is no {kind} {str(name)!r}. Did you mean {by_folded[nearest[0]]!r}?")
    choices = f" Choose from {listed(by_folded.values(), 30)}." if by_folded else ""
    return InputError(f"There is no {kind} {str(name)!r}.{choices}")
