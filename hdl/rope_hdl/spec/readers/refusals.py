"""The refusals that every reader shares."""

from rope_hdl.errors import RopeError
from rope_hdl.spec.rope import Layout

__all__ = ["BY_HAND", "needs_angles", "no_rope", "unknown_pairing"]

BY_HAND = "leave out --model and describe the rotation with --head-dim, --base, --layout and so on"


def needs_angles(what: str, reason: str) -> RopeError:
    return RopeError(
        f"a core cannot compute the angles of {what}: {reason}; give --angles input, for a core "
        "that takes cos and sin from your design"
    )


def no_rope(what: str) -> RopeError:
    return RopeError(
        f"{what} has no RoPE: its attention does not rotate Q and K (it has ALiBi, learned "
        "positions, a relative bias or no positions), so there is no core to build; "
        "choose a model that uses RoPE"
    )


def unknown_pairing(what: str) -> RopeError:
    return RopeError(
        f"{what} is unknown, and the file does not say which elements pair up; look in the "
        f"model's code, and give --layout: {', '.join(Layout)}"
    )
