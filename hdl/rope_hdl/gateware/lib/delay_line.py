"""A long delay of a wide word."""

from amaranth import Module, Signal, Value
from amaranth.utils import ceil_log2

from rope_hdl.families import Family
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.ring import advance, lut_ring

__all__ = ["delay_line"]

_SHORTEST_RING = 4  # A shorter delay is smaller as registers.


def delay_line(m: Module, family: Family, en: Value, name: str, value: Value, cycles: int) -> Value:
    """``value``, ``cycles`` enabled cycles later, through rings of LUT RAM if the family has it."""
    pipe, ring = Pipeline(m, en, packed=True), 0
    while family.ram.has_lut_ram and len(value) and cycles > _SHORTEST_RING:
        depth, ring = min(cycles - 1, family.ram.lut_depth), ring + 1
        bits = ceil_log2(depth)
        head = Signal(bits, init=depth % (1 << bits), name=f"{name}_head_{ring}")
        tail = Signal(bits, name=f"{name}_tail_{ring}")
        advance(m, en, head, tail)
        oldest = lut_ring(m, f"{name}_ring_{ring}", value, en, head, tail)
        value, cycles = pipe.reg(f"{name}_oldest_{ring}", oldest), cycles - depth - 1
    return pipe.delay(name, value, cycles)
