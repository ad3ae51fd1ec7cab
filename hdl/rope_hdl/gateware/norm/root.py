"""From the sum of a vector's squares to the factor that normalises it."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.lib.logic import leading_zeros, lookup
from rope_hdl.gateware.lib.pipeline import Cadence, Pipeline
from rope_hdl.gateware.lib.products import SerialProduct
from rope_hdl.gateware.lib.ram import Ram
from rope_hdl.gateware.norm.signatures import block_layout
from rope_hdl.gateware.numbers.significands import (
    Number,
    shift_cycles,
    shift_right,
    unpacked_layout,
)
from rope_hdl.plan.norm import NormPlan

__all__ = ["ReciprocalRoot"]


class ReciprocalRoot(wiring.Component):
    """Computes ``factor = sqrt(head_dim / total) / 2^block.exponent``, by linear interpolation.

    The factor is exactly 1 for a copied vector, and else NaN for one with an infinity or a NaN.

    Members
    -------
    start : pulses for each vector. The other inputs are then steady for the vectors' interval.
    total, block : as the `SquareSum` gives them.
    factor : the result, from ``latency`` cycles after ``start`` until the next one comes.
    """

    start: Signal
    total: Signal
    block: Any
    factor: Number

    def __init__(self, plan: NormPlan) -> None:
        self._widths, self._interval = widths, interval = plan.widths, plan.steps.vector_interval
        (starts, drops), (way,) = widths.table, plan.root_slopes
        self._table = Ram(
            plan.family,
            width=widths.root_bits + widths.drop_bits,
            depth=len(starts),
            init=starts | drops << widths.root_bits,
            writable=False,
        )
        self._slope = SerialProduct(
            plan.family, way, interval, signed=False, steady=True, from_ram=True
        )
        self._octaves = widths.sum_bits - widths.sum_fraction_bits
        self._addressed = 1 + shift_cycles((self._octaves - 1).bit_length())
        self.latency = self._addressed + self._table.latency + self._slope.latency + 2
        super().__init__({
            "start": In(1),
            "total": In(widths.sum_bits),
            "block": In(block_layout(widths)),
            "factor": Out(unpacked_layout(widths.factor)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.segments = table = self._table
        m.submodules.slope = slope = self._slope
        pipe, time, widths = Pipeline(m), Cadence(m, self.start, self._interval), self._widths
        read, ended = self._addressed + table.latency, self.latency - 1

        zeros = leading_zeros(self.total[widths.sum_fraction_bits :])
        octave = pipe.reg("octave", lookup(range(self._octaves)[::-1], zeros))
        kept = widths.segment_bits + widths.residual_bits
        total = pipe.reg("total_held", self.total.shift_right(widths.sum_fraction_bits - kept))
        fraction = shift_right(pipe, "fraction", total, octave, jams=False)[:kept]
        residual, segment = fraction[: widths.residual_bits], fraction[widths.residual_bits :]

        m.d.comb += [
            table.read_address.eq(Cat(segment, pipe.delay("odd", octave[0], self._addressed - 1))),
            slope.start.eq(time.at(read)),
            slope.a.eq(table.read_data[widths.root_bits :]),
            slope.b.eq(time.carry("residual", residual, self._addressed, read)),
        ]
        begin = pipe.reg("begin_held", table.read_data[: widths.root_bits])
        begin = time.carry("begin", begin, read + 1, ended - 1)
        root = pipe.reg("root", (begin - slope.p[widths.residual_bits :])[: widths.root_bits])

        # This is the factor's exponent if the root's top bit is clear.
        unscaled = widths.root_bits - 2 - widths.root_fraction_bits
        exponent = pipe.reg(
            "exponent", pipe.reg("unscaled", unscaled - self.block.exponent) - octave[1:]
        )
        exponent = time.carry("exponent", exponent, 2, ended) + root[-1]
        copy, special = time.carry("flags", Cat(self.block.copy, self.block.special), 0, ended)
        bits, factor = widths.operand_bits, self.factor
        significand = Mux(copy, 1 << bits - 1, Mux(root[-1], root[-bits:], root[-bits - 1 : -1]))
        m.d.comb += [
            factor.significand.eq(time.sample("significand", significand, ended)),
            factor.exponent.eq(time.sample("power", Mux(copy, 0, exponent), ended)),
            factor.nan.eq(time.sample("nan", special & ~copy, ended)),
        ]
        return m
