"""Errors that a user can act on. Commands print them without a traceback."""


class RamanError(Exception):
    """Bad input. The message names the file, where there is one, and the cause."""

    exit_status = 1


class UsageError(RamanError):
    """Options that cannot work, whatever the data."""

    exit_status = 2


class DataError(RamanError, ValueError):
    """Spectra that cannot be trained on. scikit-learn expects a `ValueError` for those."""
