"""Errors that the user can fix. Each message gives the cause and the cure, and is shown as is."""


class NodeloomError(Exception):
    """Base of every error that Nodeloom raises on purpose."""


class ReadError(NodeloomError):
    """A file or graph cannot be read as a network."""


class EmptyError(ReadError):
    """A file holds nothing."""


class WeightError(ReadError):
    """A weight is not a number; reading the file as unweighted would avoid the error."""


class OnlyNodesError(ReadError):
    """The files hold nodes but no edges; they may belong to a network that is already open."""


class AmbiguousError(ReadError):
    """The files can be read in several ways. `readings` has the options that choose each.

    The message is the `doubt`, and then the `cure` in the command line's flags.
    """

    def __init__(self, doubt: str, cure: str, readings: dict[str, dict[str, object]]) -> None:
        super().__init__(doubt, cure, readings)
        self.doubt, self.cure, self.readings = doubt, cure, readings

    def __str__(self) -> str:
        return f"{self.doubt} {self.cure}"


class SettingsError(NodeloomError):
    """A setting is unknown, or its value is impossible."""


class NoTableError(SettingsError):
    """Columns, a header or a layout were chosen for a source that is not a table."""


class NoWarmStartError(SettingsError):
    """A model cannot start from given vectors."""


class TrainingError(NodeloomError):
    """The network cannot be trained as asked."""


class NegativeWeightsError(TrainingError):
    """The network has negative weights, and the settings do not say what they mean."""


class DivergedError(TrainingError):
    """The loss became too large, or NaN."""


class NoRoomError(NodeloomError):
    """A large network does not fit in memory, or its scratch files do not fit on the disk."""


class ExportError(NodeloomError):
    """Vectors or a project cannot be written where or how they were asked for."""


class ProjectError(NodeloomError):
    """A project is damaged or too new, or lacks the run that was asked for."""


class OverwriteError(ExportError):
    """Writing would destroy work that is in the file, and was not forced."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return (
            f"{self.reason} Choose another name, or replace it with --force "
            "(in Python, force=True)."
        )


class NoEvidenceWarning(UserWarning):
    """Some nodes were left out of an answer, because the run has no evidence on them."""
