"""The sum of a vector's squares."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.lib.logic import choose, lookup
from rope_hdl.gateware.lib.pipeline import Cadence, Pipeline
from rope_hdl.gateware.lib.products import SerialProduct, in_step
from rope_hdl.gateware.lib.terms import Term, add_terms, levels
from rope_hdl.gateware.norm.signatures import block_layout
from rope_hdl.gateware.numbers.significands import Number, unpacked_layout
from rope_hdl.plan.norm import NormPlan

__all__ = ["SquareSum"]

_GAP_BITS = 4  # Nothing is left of a square that is shifted by twice the most that these can count.
_GAP_CYCLES = _SHIFT_CYCLES = 2


class SquareSum(wiring.Component):
    """Computes ``total = (sum(x²) + head_dim × eps) / 4^block.exponent`` for each vector.

    Members
    -------
    start : pulses for each step. The other inputs are then steady for the steps' interval.
    last, numbers, block : as the `FirstPass` gives them.
    done : pulses ``latency`` cycles after a vector's last step.
    total, summed : from then until the next pulse, the vector's total and its ``block``.
    """

    start: Signal
    last: Signal
    numbers: list[Number]
    block: Any
    done: Signal
    total: Signal
    summed: Any

    def __init__(self, plan: NormPlan) -> None:
        self._widths, self._steps = widths, steps = plan.widths, plan.steps
        self._squares = in_step([
            SerialProduct(plan.family, way, steps.interval, signed=False, steady=True)
            for way in plan.squares
        ])  # fmt: skip
        self._added = self._squares[0].latency + _SHIFT_CYCLES + levels(steps.elements)
        self.latency = self._added + 2
        super().__init__({
            "start": In(1),
            "last": In(1),
            "numbers": In(unpacked_layout(widths.element)).array(steps.elements),
            "block": In(block_layout(widths)),
            "done": Out(1),
            "total": Out(widths.sum_bits),
            "summed": Out(block_layout(widths)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, widths = Pipeline(m), self._widths
        step = Cadence(m, self.start, self._steps.interval)
        vector = Cadence(m, self.start & self.last, self._steps.vector_interval)
        most = (4 << widths.sum_fraction_bits) - 1
        terms = [Term(0, self._term(m, step, n), 0, most) for n in range(len(self.numbers))]

        so_far = Signal(widths.sum_bits, reset_less=True)
        following = (so_far + add_terms(m, pipe, terms, len(so_far)))[: len(so_far)]
        clearing = Signal(init=1)  # A reset raises it, and so reaches the sum through a register.
        m.d.sync += clearing.eq(vector.at(self._added - 1))
        adding = step.at(self._added)
        with m.If(clearing):
            m.d.sync += so_far.eq(0)
        with m.Elif(adding):
            m.d.sync += so_far.eq(following)
        squares = vector.sample("squares", following, self._added)

        # The term for eps is a constant, so a table takes the place of its shifter.
        begun, ended = self._added - _GAP_CYCLES, self._added + 1
        block = vector.sample("block", self.block.as_value(), 0)
        exponent = data.View(self.block.shape(), block).exponent
        gap = _gap(pipe, "eps", vector.carry("exponent", exponent, 1, begun), widths.eps_exponent)
        eps = int(widths.eps_term * 2.0 ** (widths.sum_fraction_bits - 2 * widths.eps_exponent))
        eps_term = pipe.reg("eps_term", lookup([eps >> 2 * n for n in range(1 << _GAP_BITS)], gap))

        block = vector.carry("block", block, 1, ended)
        m.d.comb += [
            self.done.eq(vector.at(self.latency)),
            self.total.eq(vector.sample("sum", (squares + eps_term)[: len(squares)], ended)),
            self.summed.eq(vector.sample("summed_block", block, ended)),
        ]
        return m

    def _term(self, m: Module, step: Cadence, n: int) -> Value:
        """An element's square, shifted to the block exponent."""
        pipe, number, bits = Pipeline(m), self.numbers[n], self._widths.element_bits
        m.submodules[f"square_{n}"] = square = self._squares[n]
        m.d.comb += [
            square.start.eq(self.start),
            square.a.eq(number.significand[-bits:]),
            square.b.eq(number.significand[-bits:]),
        ]
        gap = _gap(pipe, str(n), self.block.exponent, number.exponent)
        gap = step.carry(f"gap_{n}", gap, _GAP_CYCLES, square.latency)
        placed = square.p.shift_left(self._widths.sum_fraction_bits + 2 - 2 * bits)
        coarse = pipe.reg(f"coarse_{n}", choose([placed[8 * k :] for k in range(4)], gap[2:]))
        fine = pipe.reg(f"fine_gap_{n}", gap[:2])
        return pipe.reg(f"term_{n}", choose([coarse[2 * k :] for k in range(4)], fine))


def _gap(pipe: Pipeline, name: str, block: Value, exponent: Value | int) -> Value:
    """How far an exponent is below the block's, but no more than `_GAP_BITS` can count."""
    difference = pipe.reg(f"difference_{name}", block - exponent)
    beyond = difference[_GAP_BITS:].any()
    return pipe.reg(f"gap_{name}", Mux(beyond, (1 << _GAP_BITS) - 1, difference[:_GAP_BITS]))
