"""The errors that users see."""

__all__ = ["CheckFailed", "RopeError"]


class RopeError(ValueError):
    """A request that cannot be met. The message names the cause, and what would work."""


class CheckFailed(RuntimeError):
    """A simulation, a tool or a timing check ran and failed. The message says where to look."""
