"""The one exception that users are meant to see."""


class CellpdeError(Exception):
    """A problem that the user can mend; the message names the cause and the remedy."""
