class UserError(Exception):
    """A fault in the user's input, shown as a message (cause and fix) with no traceback."""
