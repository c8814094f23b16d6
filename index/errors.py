"""The root of every error that is the user's to fix."""


class MoAlignError(Exception):
    """Its message says what is wrong, where, and what to do next, and is shown as it stands."""


class BundleError(MoAlignError):
    """A bundle that is missing, damaged or too new, or a folder that cannot become one."""
