"""The skid buffer and the position decoder, each between random neighbours."""

import random

import pytest
from amaranth.lib import data
from cocotb.triggers import RisingEdge

from rope_hdl.gateware.control.position_decoder import position_decoder
from rope_hdl.gateware.lib.skid import SkidBuffer
from rope_hdl.gateware.signatures import command_layout, row_key
from rope_hdl.plan import Plan
from rope_sim.traffic import AXES_GIVEN, BYPASS, to_ints, wire_bytes
from tests.hdl.gateware.blocks import on_verilog, start
from tests.support import make_config, mixed, slow

BANKS = 4
COPIES = 17  # Of a byte in the skid buffer's payload: wide enough to be cut in parts.


async def skid(dut, latency):
    await start(dut, dut.valid, dut.o__ready)
    await RisingEdge(dut.clk)  # The enables start low.
    words = [int.from_bytes(bytes([n] * COPIES)) for n in range(100)]
    chance = random.Random(0).random
    for idle, stall in ((0, 0), (0, 0.5), (0.5, 0.5), (0.2, 0.9)):
        sent, got, cycles, valid, held = 0, [], 0, False, None
        while len(got) < 100:
            valid = sent < 100 and (valid or chance() >= idle)
            dut.valid.value = int(valid)
            dut.payload.value = words[sent] if valid else "X" * 8 * COPIES
            dut.o__ready.value = int(chance() >= stall)
            await RisingEdge(dut.clk)
            cycles += 1
            assert cycles < 5000 and dut.en__0.value == dut.en__1.value
            if valid and dut.en__0.value:
                sent, valid = sent + 1, False
            beat = int(dut.o__payload.value) if dut.o__valid.value else None
            assert held in (None, beat), "the output changed during a stall"
            held = None if dut.o__ready.value else beat
            got += [beat] if beat is not None and dut.o__ready.value else []
        assert got == words
        assert idle or stall or cycles == 100 + latency


def test_skid_buffer_loses_nothing():
    on_verilog(skid, SkidBuffer(data.ArrayLayout(8, COPIES), 2), SkidBuffer.latency)


async def decode(dut, words, count, pause):
    """Returns the commands with their times, and the rows. The banks are freed late, at random."""
    await start(dut, dut.i__valid, dut.hold, dut.forget, dut.reading)
    chance = random.Random(0).random
    sent, offering, reading, room, commands, rows, quiet = 0, False, 0, True, [], [], 0
    for cycle in range(20_000):
        offering = sent < len(words) and (offering or chance() >= pause)
        dut.i__valid.value = int(offering)
        dut.i__payload.value = words[sent] if offering else "X" * len(dut.i__payload)
        dut.commands__room.value, dut.rows__ready.value = int(room), int(chance() >= pause)
        dut.reading.value = reading % BANKS
        await RisingEdge(dut.clk)
        if offering and dut.i__ready.value:
            sent, offering = sent + 1, False
        if dut.commands__push.value:
            commands.append((cycle, int(dut.commands__command.value)))
            room = False
        room = room or chance() >= pause
        if dut.rows__valid.value and dut.rows__ready.value:
            rows.append(int(dut.rows__payload.value))
            assert len(rows) - reading < BANKS, "a row would overwrite the one being read"
        reading += reading < len(rows) and chance() >= pause
        quiet += len(commands) >= count
        if quiet > 50:
            return commands, rows
    raise AssertionError("the decoder stopped")


def decoded(config, records):
    """The commands and row requests for position beats, one position at a time."""
    commands, rows = [], []
    for first, vectors, profile, flags, further, axes in records.tolist():
        for step in range(further + 1 if vectors else 0):
            positions = [int(p) + step for p in (first, axes[0] if flags & AXES_GIVEN else first)]
            bypass = bool(flags & BYPASS)
            bad = not bypass and (profile > 1 or max(map(abs, positions)) >= config.spec.context)
            key = (
                row_key(config.arithmetic)
                .const({"positions": positions, "profile": profile})
                .as_bits()
            )
            new_row = not bypass and not bad and rows[-1:] != [key]
            rows += [key] * new_row
            commands.append((vectors, new_row, bypass, bad))
    return commands, rows


@pytest.mark.parametrize(("heads", "pause"), [(8, 0.6), (1, 0.6), slow(8, 0), slow(1, 0)])
def test_decoder_orders_each_new_row_once(heads, pause):
    config = make_config(4, heads=heads, gains=(1.0, 1.0), pair_axes=(0, 1), context=1000)
    records = mixed(config, 120).positions
    records[0] = (5, 1, 0, BYPASS, 9, 0)
    commands, rows = decoded(config, records)
    words = to_ints(wire_bytes(records))
    timing = Plan.of(config).timing
    decoder = position_decoder(config.arithmetic, BANKS, timing)
    timed, asked = on_verilog(decode, decoder, words, len(commands), pause)
    got = [command_layout({}).from_bits(word) for _, word in timed]
    assert [(c.vectors, c.new_row, c.bypass, c.bad) for c in got] == commands
    assert asked == rows
    assert pause or timed[9][0] - timed[0][0] == 9 * timing.position_cycles
