import pytest
from amaranth.sim import Simulator

from rope_boards.gateware.row_buffer import RowBuffer
from rope_hdl.families import GENERIC
from rope_hdl.interface.side_streams import angle_stream, weight_stream
from tests.support import rng


@pytest.mark.parametrize("side", [angle_stream(1, 3), weight_stream(2, 32)], ids=lambda s: s.name)
def test_it_takes_a_whole_row_unread_and_then_loses_and_repeats_nothing(side):
    buffer, beat = RowBuffer(GENERIC, side), side.bits // 8
    row, got = side.row_beats * beat, []
    given = rng().integers(0, 256, 4 * row).tolist()
    taken = []

    async def write(ctx):
        ctx.set(buffer.i.valid, 1)
        for byte in given:
            ctx.set(buffer.i.p, byte)
            await ctx.tick().until(buffer.i.ready)
            taken.append(byte)
        ctx.set(buffer.i.valid, 0)

    async def read(ctx):
        await ctx.tick().repeat(12 * row)
        assert row <= len(taken) < len(given)
        ctx.set(buffer.o.ready, 1)
        for _ in range(10 * len(given)):
            *_, valid, payload = await ctx.tick().sample(buffer.o.valid, buffer.o.p)
            got.extend([(payload.byte, payload.last)] * valid)

    simulator = Simulator(buffer)
    simulator.add_clock(1e-6)
    simulator.add_testbench(write, background=True)
    simulator.add_testbench(read)
    simulator.run()
    assert got == [(byte, n % beat == beat - 1) for n, byte in enumerate(given)]
