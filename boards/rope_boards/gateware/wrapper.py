"""All that runs at the core's clock: the registers around its ports, and the self-test."""

import operator
from functools import reduce
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from rope_boards.gateware.input_shifter import InputShifter, record_byte
from rope_boards.gateware.row_buffer import RowBuffer
from rope_boards.gateware.uart import BYTES
from rope_boards.protocol.frames import Sizes
from rope_boards.protocol.noise import data_noise, header_noise, side_noise
from rope_hdl.gateware.core import RopeCore
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.signatures import position_layout
from rope_hdl.interface.side_streams import SideStream

__all__ = ["CoreWrapper"]


class CoreWrapper(wiring.Component):
    """Feeds ``core`` from the bytes of ``i`` and gives its results as the bytes of ``o``.

    While ``testing``, which may change only during reset, it feeds noise at full rate instead, and
    stalls the output now and then. The same shift register that would make bytes of the
    results then compacts them into a CRC.

    Members
    -------
    testing : the self-test is under way.
    done, crc : the test's ``beats`` beats have come out, and this is their CRC.
    saturated : the core's flag.
    i, o : the bytes of the link's records, and of their results.
    """

    testing: Signal
    done: Signal
    crc: Signal
    saturated: Signal
    i: Any
    o: Any

    def __init__(self, core: RopeCore, beats: int) -> None:
        self._core, self._beats, self._sizes = core, beats, Sizes(core.config)
        super().__init__({
            "testing": In(1),
            "done": Out(1),
            "crc": Out(32),
            "saturated": Out(1),
            "i": In(stream.Signature(record_byte(core.config))),
            "o": Out(BYTES),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.rope = self._core
        m.d.comb += self.saturated.eq(self._core.status_saturated)
        self._feed(m)
        self._check(m, self._drain(m))
        return m

    def _feed(self, m: Module) -> None:
        core, config, sizes, i = self._core, self._core.config, self._sizes, self.i
        m.submodules.header = header = InputShifter(header_noise(config))
        m.submodules.beat = beat = InputShifter(data_noise(config))
        sides, is_data = [], ~i.p.header
        for n, side in enumerate(config.side_streams):
            sides.append(self._feed_side(m, side, i.p.row[n]))
            is_data &= ~i.p.row[n]
        for shifter, chosen in ((header, i.p.header), (beat, is_data)):
            m.d.comb += [
                shifter.testing.eq(self.testing),
                shifter.i.valid.eq(i.valid & chosen),
                shifter.i.p.eq(i.p),
            ]
        position: Any = Signal(position_layout(config.arithmetic))
        for name, field in sizes.fields.items():
            given = header.o.p[8 * field.offset :][: field.bits]
            is_signed = config.position_beat.fields[name].signed
            m.d.comb += position[name].eq(given.as_signed() if is_signed else given)
        m.d.comb += [
            i.ready.eq(reduce(operator.or_, sides, header.i.ready | beat.i.ready)),
            position.vectors.eq(header.o.p[:4]),
            position.profile.eq(header.o.p[4:][: sizes.profile_bits]),
            position.axes_given.eq(1),
            core.s_axis_pos_tdata.eq(position),
            core.s_axis_pos_tvalid.eq(header.o.valid),
            header.o.ready.eq(core.s_axis_pos_tready),
            core.s_axis_tdata.eq(beat.o.p),
            core.s_axis_tvalid.eq(beat.o.valid),
            beat.o.ready.eq(core.s_axis_tready),
        ]
        if config.user_bits:
            m.d.comb += core.s_axis_tuser.eq(beat.o.p.replicate(config.user_bits))

    def _feed_side(self, m: Module, side: SideStream, chosen: Value) -> Value:
        """Gives a side stream the bytes that are ``chosen`` for it. Returns that it takes one."""
        config = self._core.config
        tdata, tvalid, tready = (
            getattr(self._core, f"{side.port}_{name}") for name in ("tdata", "tvalid", "tready")
        )
        m.submodules[f"{side.name}_row"] = row = RowBuffer(config.family, side)
        m.submodules[f"{side.name}_beat"] = beat = InputShifter(side_noise(config, side))
        wiring.connect(m, row.o, beat.i)
        m.d.comb += [
            row.i.valid.eq(self.i.valid & chosen),
            row.i.p.eq(self.i.p.byte),
            beat.testing.eq(self.testing),
            tdata.eq(beat.o.p),
            tvalid.eq(beat.o.valid),
            beat.o.ready.eq(tready),
        ]
        return row.i.ready

    def _drain(self, m: Module) -> Value:
        """Returns a pulse for each beat that has been shifted into ``o``."""
        core, o, pipe = self._core, self.o, Pipeline(m)
        # An exponent is above the user's bits, and the link sends it directly after the data.
        user_bits, has_user = core.config.user_bits, core.config.output_user_bits
        user = [core.m_axis_tuser.rotate_right(user_bits)] if has_user else []
        beat, filled = Cat(core.m_axis_tdata, *user), Signal(self._sizes.beat_out, name="filled")
        take = self._take_late if core.config.fold > 1 else self._take_at_once
        # The check of the routed design observes these three by name.
        result, took = Signal(len(beat), name="result"), Signal(name="took")
        stalled = pipe.reg("stalled", core.m_axis_tvalid & ~core.m_axis_tready)
        for observed in (result, took, stalled):
            observed.attrs["keep"] = 1
        m.d.sync += took.eq(taking := take(m, beat, result, ~filled[0] & ~took))
        shifting = pipe.reg("shifting", taking | o.valid & o.ready, reset=True)

        compacted, data_bits = Signal.like(result, name="compacted"), 8 * self._sizes.beat_out
        wanted = Cat(result[:data_bits], Mux(self.testing, result[data_bits:], 0))
        with m.If(shifting):
            m.d.sync += [
                compacted.eq(compacted[8:] ^ Mux(took, wanted, 0)),
                filled.eq(filled[1:] | (took & ~self.testing).replicate(len(filled))),
            ]
        m.d.comb += [o.valid.eq(filled[0] & ~shifting), o.p.eq(compacted)]
        return took

    def _take_at_once(self, m: Module, beat: Value, result: Signal, empty: Value) -> Value:
        """Registers up to a beat a cycle. Returns whether ``result`` has one in the next cycle."""
        core, stalls = self._core, Signal(5, name="stalls")
        m.d.comb += result.eq(Pipeline(m).reg("beat_out", beat))
        m.d.sync += [
            stalls.eq(Cat(~(stalls[4] ^ stalls[2]), stalls)),
            core.m_axis_tready.eq(
                Mux(self.testing, ~stalls[:3].all(), empty & ~core.m_axis_tready)
            ),
        ]
        return core.m_axis_tvalid & core.m_axis_tready

    def _take_late(self, m: Module, beat: Value, result: Signal, empty: Value) -> Value:
        """The same for a folded core, which has time to hold each beat for a second cycle. That
        saves the register, and stalls every beat."""
        core = self._core
        taking = core.m_axis_tvalid & empty
        m.d.comb += result.eq(beat)
        m.d.sync += core.m_axis_tready.eq(taking)
        return taking

    def _check(self, m: Module, took: Value) -> None:
        pipe = Pipeline(m)
        # Four bits a cycle take two LUTs. A whole byte would be slower than the core.
        m.submodules.crc = crc = CRC32_ISO_HDLC(data_width=4).create()

        # The count's halves are a cycle apart, and its sign says that it has run out.
        low = Signal(8, init=(self._beats - 1) % 256)
        high = Signal(signed((self._beats >> 8).bit_length() + 1), init=(self._beats - 1) >> 8)
        with m.If(took):
            m.d.sync += low.eq(low - 1)
        with m.If(pipe.reg("borrow", took & (low == 0), reset=True) & ~high[-1]):
            m.d.sync += high.eq(high - 1)

        counted = pipe.reg("counted", took, reset=True)
        m.d.comb += [
            crc.data.eq(pipe.reg("checked", self.o.p[:4] ^ self.o.p[4:])),
            crc.valid.eq(pipe.reg("checking", counted & ~high[-1], reset=True)),
            self.crc.eq(crc.crc),
            self.done.eq(pipe.delay("done", high[-1], 2, reset=True)),
        ]
