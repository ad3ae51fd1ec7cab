"""Which shuffles a layout needs."""

import numpy as np
from amaranth import signed

from rope_hdl.config import CoreConfig
from rope_hdl.flow import tag_layout
from rope_hdl.pairing.plan import Slots, gather_routes, scatter_routes
from rope_hdl.pairing.shuffle import Shuffle

__all__ = ["pairing", "unpairing"]


def pairing(config: CoreConfig, slots: Slots, banks: int) -> Shuffle | None:
    """From natural order to pairs; None where they are the same."""
    if (np.diff(slots.reads.ravel()) == 1).all():
        return None
    tag = tag_layout(config, banks)
    return Shuffle(config.target, signed(config.input_bits), tag, gather_routes(slots.reads))


def unpairing(config: CoreConfig, slots: Slots) -> Shuffle | None:
    """From pairs to natural order; None where they are the same.

    Where a layout writes other elements than it reads, a copied vector is diverted round that.
    """
    if (np.diff(slots.writes.ravel()) == 1).all():
        return None
    routes, straight = scatter_routes(slots.writes)
    alternative = None if (slots.reads == slots.writes).all() else straight
    element = signed(config.output_bits)
    return Shuffle(config.target, element, tag_layout(config), routes, alternative)
