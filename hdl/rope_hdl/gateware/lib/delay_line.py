"""A long delay of a wide word."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import memory

from rope_hdl.families import Family
from rope_hdl.gateware.lib.pipeline import Pipeline

__all__ = ["delay_line"]

_SHORTEST_RING = 4  # A shorter delay is smaller as registers.


def delay_line(m: Module, family: Family, en: Value, name: str, value: Value, cycles: int) -> Value:
    """``value``, ``cycles`` enabled cycles later, through rings of LUT RAM if the family has it."""
    pipe, ring = Pipeline(m, en), 0
    while family.ram.has_lut_ram and len(value) and cycles > _SHORTEST_RING:
        depth, ring = min(cycles - 1, family.ram.lut_depth), ring + 1
        words = memory.Memory(
            shape=len(value), depth=depth, init=[], attrs={"ram_style": "distributed"}
        )
        m.submodules[f"{name}_ring_{ring}"] = words
        writer, reader = words.write_port(), words.read_port(domain="comb")
        place = Signal(range(depth), name=f"{name}_place_{ring}")
        with m.If(en):
            m.d.sync += place.eq(Mux(place.any(), place - 1, depth - 1))
        m.d.comb += [
            writer.en.eq(en),
            writer.addr.eq(place),
            writer.data.eq(value),
            reader.addr.eq(place),
        ]
        value, cycles = pipe.reg(f"{name}_oldest_{ring}", reader.data), cycles - depth - 1
    return pipe.delay(name, value, cycles)
