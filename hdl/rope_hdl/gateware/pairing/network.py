"""Which shuffles a layout needs."""

from amaranth import signed

from rope_hdl.families import Family
from rope_hdl.gateware.pairing.shuffle import Shuffle
from rope_hdl.gateware.signatures import tag_layout
from rope_hdl.plan import StreamPlan
from rope_hdl.plan.routes import gather_routes, scatter_routes
from rope_hdl.plan.slots import Slots

__all__ = ["pairing", "unpairing"]


def pairing(
    family: Family, streams: StreamPlan, slots: Slots, banks: int, *, registered: bool
) -> Shuffle | None:
    """The network from natural order to pairs, or None where those are the same."""
    if slots.reads_in_order:
        return None
    element, tag = signed(streams.input_format.bits), tag_layout(streams, banks)
    return Shuffle(family, element, tag, gather_routes(slots.reads), registered=registered)


def unpairing(family: Family, streams: StreamPlan, slots: Slots) -> Shuffle | None:
    """The network from pairs to natural order, or None where those are the same.

    A layout may write other elements than it reads. A copied vector then takes other routes, so
    that it comes out as it went in.
    """
    if slots.writes_in_order:
        return None
    routes, straight = scatter_routes(slots.writes)
    alternative = None if (slots.reads == slots.writes).all() else straight
    element, tag = signed(streams.output_format.bits), tag_layout(streams)
    return Shuffle(family, element, tag, routes, alternative)
