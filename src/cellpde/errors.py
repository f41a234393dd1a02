"""The one exception that users are meant to see."""

NO_MEMORY = "not enough memory; close other programs, or use fewer workers, larger bins or fewer frames"


class CellpdeError(Exception):
    """A problem that the user can mend; the message names the cause and the remedy."""
