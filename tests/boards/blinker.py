from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out


class Blinker(wiring.Component):
    """Stands in for a `System`, and routes in no time."""

    locked: In(1)
    rx: In(1)
    tx: Out(1)
    passed: Out(1)
    alarm: Out(1)

    def elaborate(self, platform):
        m = Module()
        for domain, led in (("sync", self.passed), ("link", self.alarm)):
            count = Signal(4)
            m.d[domain] += [count.eq(count + self.locked), led.eq(count[-1])]
        return m
