"""The core inside an Amaranth design, on a fused stream of Q, K and V heads."""

from typing import Any

import numpy as np
from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

import rope_fpga

TURNED, COPIED = 3, 1  # A token's Q and K heads, then its V heads.
CORE = rope_fpga.core(head_dim=8, heads=TURNED)


class QkvRope(wiring.Component):
    """Counts the tokens itself, and has the core bypass their V heads."""

    i: In(stream.Signature(32))
    o: Out(stream.Signature(32))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.rope = rope = rope_fpga.component(CORE)

        position, at_v = Signal(32), Signal()
        with m.If(rope.s_axis_pos_tready):
            m.d.sync += [at_v.eq(~at_v), position.eq(position + at_v)]
        turn = rope_fpga.position_beat(CORE, 0, TURNED) | position
        copy = rope_fpga.position_beat(CORE, 0, COPIED, bypass=True)
        m.d.comb += [
            rope.s_axis_pos_tvalid.eq(1),
            rope.s_axis_pos_tdata.eq(Mux(at_v, copy, turn)),
            rope.s_axis_tvalid.eq(self.i.valid),
            rope.s_axis_tdata.eq(self.i.payload),
            self.i.ready.eq(rope.s_axis_tready),
            self.o.valid.eq(rope.m_axis_tvalid),
            self.o.payload.eq(rope.m_axis_tdata),
            rope.m_axis_tready.eq(self.o.ready),
        ]
        return m


design = QkvRope()
x = np.random.default_rng(0).integers(-20_000, 20_000, (5, TURNED + COPIED, 8), np.int16)
y = np.zeros_like(x)


async def send(ctx: Any) -> None:
    ctx.set(design.i.valid, 1)
    for beat in x.view(np.uint32).flat:
        ctx.set(design.i.payload, int(beat))
        await ctx.tick().until(design.i.ready)
    ctx.set(design.i.valid, 0)


async def receive(ctx: Any) -> None:
    ctx.set(design.o.ready, 1)
    for n in range(y.size // 2):
        (beat,) = await ctx.tick().sample(design.o.payload).until(design.o.valid)
        y.view(np.uint32).flat[n] = beat


simulator = Simulator(design)
simulator.add_clock(1e-8)
simulator.add_testbench(send)
simulator.add_testbench(receive)
simulator.run()

assert (y[:, :TURNED] == rope_fpga.run(CORE, x[:, :TURNED], engine="model")).all()
assert (y[:, TURNED:] == x[:, TURNED:]).all()
print(f"{len(x)} tokens: Q and K equal the model, and V is untouched")
