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
LAYOUTS = rope_fpga.layouts(CORE)


class QkvRope(wiring.Component):
    """Counts the tokens itself, and has the core bypass their V heads."""

    i: In(stream.Signature(LAYOUTS.input))
    o: Out(stream.Signature(LAYOUTS.output))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.rope = rope = rope_fpga.stream_component(CORE)
        wiring.connect(m, wiring.flipped(self.i), rope.i)
        wiring.connect(m, rope.o, wiring.flipped(self.o))

        beat = rope.positions.payload
        position = Signal(32)
        at_v = Signal()
        with m.If(rope.positions.ready):
            m.d.sync += [at_v.eq(~at_v), position.eq(position + at_v)]
        m.d.comb += [
            rope.positions.valid.eq(1),
            beat.position.eq(position),
            beat.vectors.eq(Mux(at_v, COPIED, TURNED)),
            beat.bypass.eq(at_v),
        ]
        return m


design = QkvRope()
x = np.random.default_rng(0).integers(-20_000, 20_000, (5, TURNED + COPIED, 8), np.int16)
y = np.zeros_like(x)


async def send(ctx: Any) -> None:
    ctx.set(design.i.valid, 1)
    for beat in x.reshape(-1, 2).tolist():
        ctx.set(design.i.payload.elements, beat)
        await ctx.tick().until(design.i.ready)
    ctx.set(design.i.valid, 0)


async def receive(ctx: Any) -> None:
    ctx.set(design.o.ready, 1)
    for beat in y.reshape(-1, 2):
        (payload,) = await ctx.tick().sample(design.o.payload).until(design.o.valid)
        beat[:] = list(payload.elements)


simulator = Simulator(design)
simulator.add_clock(1e-8)
simulator.add_testbench(send)
simulator.add_testbench(receive)
simulator.run()

assert (y[:, :TURNED] == rope_fpga.run(CORE, x[:, :TURNED], engine="model")).all()
assert (y[:, TURNED:] == x[:, TURNED:]).all()
print(f"{len(x)} tokens: Q and K equal the model, and V is untouched")
