"""The norm stage's arithmetic, which never stalls."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.norm.float_product import FloatProducts
from rope_hdl.gateware.norm.root import ReciprocalRoot
from rope_hdl.gateware.norm.signatures import operand_signature
from rope_hdl.gateware.norm.square_sum import SquareSum
from rope_hdl.gateware.norm.vector_store import VectorStore
from rope_hdl.gateware.numbers.significands import Number, unpacked_layout
from rope_hdl.gateware.signatures import Bundle
from rope_hdl.plan.norm import NormPlan

__all__ = ["Normaliser"]


class Normaliser(wiring.Component):
    """Multiplies each element by its weight, and then by its vector's factor.

    ::

        i ─┬─► weighting ─► store ──────────┬─► scaling ─► o
           └─► sum of squares ─► root ──────┘

    Members
    -------
    i : the steps from the `FirstPass`.
    done, o : a pulse for each step of results, and the results in that cycle. A vector's first
        comes ``latency`` cycles after its last step came in, and the rest at the steps' interval.
    """

    i: Bundle
    done: Signal
    o: list[Number]

    def __init__(self, plan: NormPlan) -> None:
        widths, steps, result = plan.widths, plan.steps, plan.widths.conversion.unpacked
        self._sum, self._root = SquareSum(plan), ReciprocalRoot(plan)
        self._weighting = FloatProducts(
            plan, plan.weightings, (widths.element, widths.weight, widths.weighted), final=False
        )
        self._scaling = FloatProducts(
            plan, plan.scalings, (widths.weighted, widths.factor, result), final=True
        )
        factor_cycles = self._sum.latency + self._root.latency
        self._store = VectorStore(
            plan.family,
            width=widths.weighted.bits * steps.elements,
            steps=steps.in_vector,
            wait=factor_cycles - self._weighting.latency,
            interval=steps.interval,
        )
        last_read = factor_cycles - self._store.latency + steps.vector_interval - steps.interval
        assert self._weighting.latency < last_read
        self.latency = factor_cycles + self._scaling.latency
        super().__init__({
            "i": In(operand_signature(plan)),
            "done": Out(1),
            "o": Out(unpacked_layout(result)).array(steps.elements),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.weighting = weighting = self._weighting
        m.submodules.store = store = self._store
        m.submodules.square_sum = total = self._sum
        m.submodules.root = root = self._root
        m.submodules.scaling = scaling = self._scaling
        i, early = self.i, root.latency - store.latency - 1
        m.d.comb += [
            weighting.start.eq(i.start),
            Cat(weighting.a).eq(Cat(i.numbers)),
            Cat(weighting.b).eq(Cat(i.weights)),
            store.write.eq(weighting.done),
            store.word.eq(Cat(weighting.p)),
            total.start.eq(i.start),
            total.last.eq(i.last),
            Cat(total.numbers).eq(Cat(i.numbers)),
            total.block.eq(i.block),
            root.start.eq(total.done),
            root.total.eq(total.total),
            root.block.eq(total.summed),
            store.release.eq(Pipeline(m).delay("summed", total.done, early, reset=True)),
            scaling.start.eq(store.valid),
            Cat(scaling.a).eq(store.data),
            *(b.eq(root.factor) for b in scaling.b),
            self.done.eq(scaling.done),
            Cat(self.o).eq(Cat(scaling.p)),
        ]
        return m
