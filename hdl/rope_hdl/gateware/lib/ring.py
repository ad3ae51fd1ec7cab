"""Ring buffers: a RAM with a write address and a read address that only ever count up."""

from amaranth import Module, Signal, Value
from amaranth.lib import memory

__all__ = ["advance", "lut_ring"]


def advance(m: Module, en: Value, *addresses: Signal) -> None:
    """Steps each address in the cycles when ``en`` is high."""
    with m.If(en):
        m.d.sync += [address.eq(address + 1) for address in addresses]


def lut_ring(m: Module, name: str, word: Value, write: Value, head: Value, tail: Value) -> Value:
    """The word at ``tail``, in the same cycle, of a LUT RAM that stores ``word`` at ``head``."""
    m.submodules[name] = ring = memory.Memory(
        shape=len(word), depth=1 << len(head), init=[], attrs={"ram_style": "distributed"}
    )
    writer, reader = ring.write_port(), ring.read_port(domain="comb")
    m.d.comb += [
        writer.en.eq(write),
        writer.addr.eq(head),
        writer.data.eq(word),
        reader.addr.eq(tail),
    ]
    return reader.data
