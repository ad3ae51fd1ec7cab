"""A core as users describe it, and what can be said of it without building anything."""

from typing import Any

__all__ = ["Facts"]

type Facts = dict[str, Any]  # What `--json` prints.
