"""The two exceptions that every interface handles."""


class InputError(ValueError):
    """Something the user can put right. The message is shown as it is, so it names the cause and the fix."""


class Cancelled(BaseException):
    """The user stopped the work. Like KeyboardInterrupt, it passes through `except Exception`."""
