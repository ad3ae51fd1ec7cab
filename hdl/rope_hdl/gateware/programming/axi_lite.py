"""AXI4-Lite's five channels as one access at a time."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.signatures import Bundle
from rope_hdl.interface.registers import ADDRESS_BITS

__all__ = ["AXI_LITE", "AxiLitePort"]

_SLVERR = 0b10

# As the manager sees it.
AXI_LITE = wiring.Signature({
    "awvalid": Out(1), "awready": In(1), "awaddr": Out(ADDRESS_BITS),
    "wvalid": Out(1), "wready": In(1), "wdata": Out(32), "wstrb": Out(4),
    "bvalid": In(1), "bready": Out(1), "bresp": In(2),
    "arvalid": Out(1), "arready": In(1), "araddr": Out(ADDRESS_BITS),
    "rvalid": In(1), "rready": Out(1), "rdata": In(32), "rresp": In(2),
})  # fmt: skip


class AxiLitePort(wiring.Component):
    """Turns AXI4-Lite's five channels into one access at a time. Writes and reads take turns.

    Members
    -------
    bus : the AXI4-Lite port.
    pause : stops new accesses.
    busy, address, value : an access is under way, with this address and, for a write, this value.
    write : pulses at the start of a write. One without all its strobes is refused, with no pulse.
    answer, read_refused, write_refused : the reply, taken ``latency`` cycles after the start.
    """

    bus: Bundle
    pause: Signal
    busy: Signal
    address: Signal
    value: Signal
    write: Signal
    answer: Signal
    read_refused: Signal
    write_refused: Signal

    def __init__(self, latency: int) -> None:
        self._latency = latency
        super().__init__({
            "bus": In(AXI_LITE),
            "pause": In(1),
            "busy": Out(1),
            "address": Out(ADDRESS_BITS),
            "value": Out(32),
            "write": Out(1),
            "answer": In(32),
            "read_refused": In(1),
            "write_refused": In(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, bus = Pipeline(m), self.bus
        read_turn = Signal()

        free = ~self.busy & ~self.pause
        can_write, can_read = bus.awvalid & bus.wvalid & ~bus.bvalid, bus.arvalid & ~bus.rvalid
        wrote = pipe.delay("writing", bus.awready, 1 + self._latency, reset=True)
        read = pipe.delay("reading", bus.arready, 1 + self._latency, reset=True)
        # This must stay a case statement. A four-state simulator takes its default while the inputs
        # are X, as before the manager's reset. Gates would pass the X on as a write, and spoil
        # registers that no reset restores.
        m.d.sync += [
            bus.awready.eq(0),
            bus.arready.eq(0),
            self.busy.eq(self.busy & ~(wrote | read)),
        ]
        with m.Switch(Cat(free & can_write, free & can_read)):
            for asking, reads in ((0b01, 0), (0b10, 1), (0b11, read_turn)):
                with m.Case(asking):
                    m.d.sync += [bus.awready.eq(reads == 0), bus.arready.eq(reads), self.busy.eq(1)]
        m.d.sync += [
            read_turn.eq(bus.awready | read_turn & ~bus.arready),
            self.write.eq(bus.awready & bus.wstrb.all()),
            bus.bvalid.eq(wrote | bus.bvalid & ~bus.bready),
            bus.rvalid.eq(read | bus.rvalid & ~bus.rready),
        ]

        on_write, on_either = Pipeline(m, bus.awready), Pipeline(m, bus.awready | bus.arready)
        refused = self.write_refused | on_write.reg("partial_write", ~bus.wstrb.all())
        m.d.comb += [
            bus.wready.eq(bus.awready),
            self.address.eq(
                on_either.reg("access_address", Mux(bus.awready, bus.awaddr, bus.araddr))
            ),
            self.value.eq(on_write.reg("write_data", bus.wdata)),
            bus.bresp.eq(Pipeline(m, wrote).reg("write_response", Mux(refused, _SLVERR, 0))),
            bus.rresp.eq(
                Pipeline(m, read).reg("read_response", Mux(self.read_refused, _SLVERR, 0))
            ),
            bus.rdata.eq(Pipeline(m, read).reg("read_data", self.answer)),
        ]
        return m
