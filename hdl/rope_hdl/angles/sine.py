"""cos or sin of a phase, from a quarter-wave table."""

from typing import Any

from amaranth import Cat, Module, Signal, unsigned
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl import tables
from rope_hdl.angles.decoder import Decoder
from rope_hdl.angles.walker import fine_signature
from rope_hdl.config import CoreConfig
from rope_hdl.formats import Coefficients
from rope_hdl.logic import lookup
from rope_hdl.pipeline import Cadence, Pipeline
from rope_hdl.primitives.ram import Ram
from rope_hdl.products import SerialProduct

__all__ = ["Sine"]


class Sine(wiring.Component):
    """``±gain·sin(2π·phase)``, or the cosine, as ``start + rise × residual`` of one segment.

    The inputs are read at ``start``, at most once in ``interval`` cycles, and the result comes
    ``latency`` cycles later. It costs one product, and one table for each distinct gain.
    """

    start: Signal
    phase: Signal
    cosine: Signal
    negate: Signal
    profile: Signal
    o: Any

    def __init__(self, config: CoreConfig, interval: int) -> None:
        self._config, self._interval = config, interval
        by_profile = [tables.table_gain(config, profile) for profile in config.spec.profiles]
        gains = sorted(set(by_profile))
        self._table_of = [gains.index(gain) for gain in by_profile]
        segments = [
            (int(start), int(rise))
            for gain in gains
            for start, rise in zip(*tables.quarter_wave(config, gain), strict=True)
        ]
        fixed = config.coefficients is Coefficients.FIXED
        self._decoder = None if fixed else Decoder(config)
        widest_start, widest_rise = (max(max(column), 1) for column in zip(*segments, strict=True))
        self._start_bits = widest_start.bit_length() if fixed else config.stored_bits
        self._table = Ram(
            config.target,
            width=self._start_bits + widest_rise.bit_length(),
            depth=len(segments),
            init=[rise << self._start_bits | start for start, rise in segments],
            writable=False,
        )
        self.angle_table_bits = len(segments) * len(self._table.read_data)
        rise = unsigned(widest_rise.bit_length())
        self._product = SerialProduct(config.target, rise, config.residual_bits, interval)
        self._decoding = self._decoder.latency if self._decoder else 0
        self.latency = 1 + self._table.latency + max(self._product.latency, self._decoding + 1) + 2
        super().__init__({
            "start": In(1),
            "phase": In(config.phase_bits),
            "cosine": In(1),
            "negate": In(1),
            "profile": In(range(len(by_profile))),
            "o": Out(fine_signature(config, 1)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, time, low = (
            Pipeline(m),
            Cadence(m, self.start, self._interval),
            self._config.residual_bits,
        )
        m.submodules.table = table = self._table
        m.submodules.product = product = self._product

        # The cosine is the sine a quarter turn on. Odd quadrants read the table backwards.
        within, odd, lower = self.phase[:-2], self.phase[-2], self.phase[-1]
        folded = time.sample("folded", within ^ (odd ^ self.cosine).replicate(len(within)), 0)
        negative = time.sample("negative", lower ^ (odd & self.cosine) ^ self.negate, 0)
        which = time.sample("which", lookup(self._table_of, self.profile), 0)
        profile = time.sample("profile", self.profile, 0)
        m.d.comb += table.read_address.eq(Cat(folded[low:], which))

        read = 1 + table.latency
        m.d.comb += [
            product.start.eq(time.at(read)),
            product.a.eq(table.read_data[self._start_bits :]),
            product.b.eq(time.carry("residual", folded[:low], 1, read)),
        ]
        start = table.read_data[: self._start_bits]
        if self._decoder:
            m.submodules.decoder = decoder = self._decoder
            m.d.comb += decoder.stored.eq(start)
            start = decoder.magnitude

        add = self.latency - 2
        decoded = read + self._decoding
        start = time.carry("start", time.sample("start", start, decoded), decoded + 1, add)
        climb = pipe.delay("climb", product.p[low:], add - read - product.latency)
        # The sum takes two stages: one carry chain of its length would set the iCE40's clock.
        lower_sum = pipe.reg("lower_sum", start[: len(climb)] + climb)
        upper_sum = pipe.reg("upper", start[len(climb) :]) + lower_sum[-1]
        m.d.comb += [
            self.o.valid.eq(time.at(self.latency)),
            self.o.values[0].magnitude.eq(pipe.reg("magnitude", Cat(lower_sum[:-1], upper_sum))),
            self.o.values[0].negative.eq(time.carry("negative", negative, 1, self.latency)),
            self.o.profile.eq(time.carry("profile", profile, 1, self.latency)),
        ]
        return m
