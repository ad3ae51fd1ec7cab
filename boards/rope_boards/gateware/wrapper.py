"""All that runs at the core's clock: the registers around its ports, and the self-test."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from rope_boards.gateware.uart import BYTES
from rope_boards.protocol.frames import Sizes
from rope_boards.protocol.self_test import (
    DATA_SEED,
    HEADER_SEED,
    MIX_DISTANCE,
    NOISE_BITS,
    noise_step,
)
from rope_hdl.gateware.core import RopeCore
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.signatures import position_layout

__all__ = ["RECORD_BYTE", "CoreWrapper"]

# This is a byte of a record's header or of a data beat. `last` completes either.
RECORD_BYTE: Any = data.StructLayout({"byte": 8, "header": 1, "last": 1})


class InputShifter(wiring.Component):
    """A shift register of bytes that is offered to the core once its ``last`` byte is in.

    While ``testing`` it is always on offer, and shifts in a byte of noise each time it is taken.

    Members
    -------
    testing : the self-test is under way.
    i : the link's bytes.
    o : the register's ``size`` bytes.
    """

    testing: Signal
    i: Any
    o: Any

    def __init__(self, size: int, seed: int) -> None:
        self._seed = seed
        super().__init__({
            "testing": In(1),
            "i": In(stream.Signature(RECORD_BYTE)),
            "o": Out(stream.Signature(unsigned(8 * size))),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o, noise = self.i, self.o, Signal(NOISE_BITS, init=self._seed)
        m.d.sync += [
            i.ready.eq(i.valid & ~i.ready & ~o.valid),
            o.valid.eq(self.testing | o.valid & ~o.ready | i.ready & i.p.last),
        ]
        # On the link, what a beat leaves behind when it is taken is shifted out by the next one.
        with m.If(i.ready | o.valid & o.ready):
            shifted = Cat(o.p[8:], Mux(self.testing, noise[:8], i.p.byte))
            mixed = shifted ^ Mux(self.testing, o.p[MIX_DISTANCE:], 0)
            m.d.sync += [o.p.eq(mixed), noise.eq(noise_step(noise))]
        return m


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
            "i": In(stream.Signature(RECORD_BYTE)),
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
        core, config, sizes = self._core, self._core.config, self._sizes
        m.submodules.header = header = InputShifter(sizes.header, HEADER_SEED)
        m.submodules.beat = beat = InputShifter(sizes.beat_in, DATA_SEED)
        for shifter, chosen in ((header, self.i.p.header), (beat, ~self.i.p.header)):
            m.d.comb += [
                shifter.testing.eq(self.testing),
                shifter.i.valid.eq(self.i.valid & chosen),
                shifter.i.p.eq(self.i.p),
            ]
        position: Any = Signal(position_layout(config.arithmetic))
        axes = (field for field in config.position_beat.fields.values() if field.signed)
        for n, field in enumerate(axes):
            given = header.o.p[8 + 8 * sizes.position * n :][: config.arithmetic.position_bits]
            m.d.comb += position[field.name].eq(given.as_signed())
        m.d.comb += [
            self.i.ready.eq(header.i.ready | beat.i.ready),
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

    def _drain(self, m: Module) -> Value:
        """Returns a pulse for each beat that has been shifted into ``o``."""
        core, o, pipe = self._core, self.o, Pipeline(m)
        user = [core.m_axis_tuser] if core.config.user_bits else []
        beat, filled = Cat(core.m_axis_tdata, *user), Signal(self._sizes.beat_out, name="filled")
        take = self._take_late if core.config.fold > 1 else self._take_at_once
        # The check of the routed design observes these three by name.
        result, took = Signal(len(beat), name="result"), Signal(name="took")
        stalled = pipe.reg("stalled", core.m_axis_tvalid & ~core.m_axis_tready)
        for observed in (result, took, stalled):
            observed.attrs["keep"] = 1
        m.d.sync += took.eq(taking := take(m, beat, result, ~filled[0] & ~took))
        shifting = pipe.reg("shifting", taking | o.valid & o.ready, reset=True)

        compacted, data_bits = Signal.like(result, name="compacted"), len(core.m_axis_tdata)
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
