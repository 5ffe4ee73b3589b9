"""A message for the user, with the buttons that act on it."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from nodeloom.errors import NodeloomError

Actions: TypeAlias = Mapping[str, Callable[[], None]]


@dataclass(frozen=True)
class Notice:
    """The `actions` can be taken only while `when` holds."""

    text: str
    is_error: bool = False
    actions: Actions = field(default_factory=dict)
    when: Callable[[], bool] = lambda: True


def error_notice(error: Exception, actions: Actions | None = None) -> Notice:
    """Show our own errors as they are; log any other, and say that it is not the user's doing."""
    if isinstance(error, NodeloomError):
        return Notice(str(error), True, actions or {})
    logging.getLogger("nodeloom").error("Unexpected error", exc_info=error)
    return Notice(f"Something unexpected went wrong: {error!r}. Your results are unchanged.", True)
