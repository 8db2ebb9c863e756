"""The error for input that the user can mend, and the wording that helps them to."""

import inspect
import re
import warnings
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The table or a setting cannot be used. The message names the cause and the fix.

    It is a `ValueError`. The command line prints its message without a traceback.

    Attributes
    ----------
    args : tuple of str
        The message, which `str(error)` also gives.

    Examples
    --------
    >>> from featsel_mlflow import InputError, association_matrix
    >>> try:
    ...     association_matrix([[1, 2], [3, 4]], method="spearmen")
    ... except InputError as error:
    ...     print(error)
    Bad value for method. There is no choice 'spearmen'. Did you mean 'spearman'?
    """


class ModelError(InputError):
    """The model or the metric raised an error on one list. Other lists may still work."""


class LoggingError(RuntimeError):
    """The results exist on disk, but did not reach the tracking store."""


class Stopped(Exception):
    """The work was asked to stop, so no further step begins."""


class InputWarning(UserWarning):
    """The input could be used, but there is something about it that you should know.

    It is a `UserWarning`, so Python's warning filters can silence it or turn it into an error.

    Attributes
    ----------
    args : tuple of str
        The message, which `str(warning)` also gives.

    Examples
    --------
    >>> import warnings
    >>> from pathlib import Path
    >>> from featsel_mlflow import InputWarning, read_table
    >>> _ = Path("bare.csv").write_text("1.5,2.5\\n3.5,4.5\\n5.5,6.5\\n")
    >>> with warnings.catch_warnings(record=True, action="always", category=InputWarning) as caught:
    ...     table = read_table("bare.csv")
    >>> [each.category.__name__ for each in caught]  # the file has no header
    ['InputWarning']
    """


def without_credentials(text: str) -> str:
    """Any text, with the user, password and query cut out of each URI in it.

    A password may hold anything, so all from `user:` to the last @ goes. A port rarely has an @ after it.
    """
    text = re.sub(r"(?<=://)([^\s/:]*:(?:(?!://|(?:models|runs):/).)*@|[^\s/:]*@)", "", text)
    return re.sub(r"""(://[^\s?]*|(?=\?[^\s=?]+=))\?[^\s'"]*""", r"\1", text) if "/" in text else text


def cannot_fetch(uri: str, error: Exception) -> InputError:
    """A library may quote any part of the URI, so its secrets are also cut out word by word."""
    cause, login = str(error), re.search(r"://(.*)@", uri)
    secrets = [*re.split(r"[:/@ ]", login[1] if login else ""), *re.findall(r"[?&][^=&]*=([^&]*)", uri)]
    cause = without_credentials(cause)
    for secret in sorted((each for each in secrets if len(each) > 3), key=len, reverse=True):
        cause = cause.replace(secret, "…")
    return InputError(f"Cannot fetch {without_credentials(uri)}: {cause[:400]}")


def listed(names: Iterable[object], most: int = 8) -> str:
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggestion(name: object, valid: Iterable[object]) -> str:
    """A sentence that offers the nearest valid name, or nothing if none is near."""
    by_folded = {str(option).casefold(): str(option) for option in valid}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def unknown(kind: str, name: object, valid: Iterable[object]) -> InputError:
    """An error for a name that does not exist, offering the nearest one that does."""
    valid = list(valid)
    choices = f" Choose from {listed(valid, 30)}." if valid else ""
    return InputError(f"There is no {kind} {str(name)!r}.{suggestion(name, valid) or choices}")


def warn(message: str) -> None:
    """An `InputWarning`, placed at the user's own line."""
    level, frame = 2, inspect.currentframe()
    while (
        frame and (frame := frame.f_back) and frame.f_globals.get("__name__", "").startswith("featsel_mlflow")
    ):
        level += 1
    warnings.warn(message, InputWarning, stacklevel=level)
