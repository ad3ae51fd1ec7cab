"""The norm stage's first pass over each vector."""

from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.arithmetic.conversion import Unpacked
from rope_hdl.formats import FP32
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.norm.block_exponent import BlockExponent
from rope_hdl.gateware.norm.signatures import operand_signature, step_flow
from rope_hdl.gateware.norm.vector_store import VectorStore
from rope_hdl.gateware.norm.weight_sets import WeightSets
from rope_hdl.gateware.numbers.unpacker import Unpacker
from rope_hdl.gateware.signatures import Bundle, Flow
from rope_hdl.plan.norm import NormPlan

__all__ = ["FirstPass"]

_OWN_ENABLES = 5  # Each unpacker has one more.


class FirstPass(wiring.Component):
    """Unpacks each vector, holds it until its block exponent is known, and fetches its weights.

    It has no multiplier, so it can stall on every family.

    Members
    -------
    en : equal copies of the enable, so that no control logic waits for one with many loads.
    i : the steps in.
    o : the steps out. A vector's first is loaded ``latency`` enabled cycles after its last came
        in, and the rest follow with no gap. Only a copied element has more bits than an operand.
    """

    en: list[Signal]
    i: Flow
    o: Bundle

    def __init__(self, plan: NormPlan) -> None:
        self._widths, count = plan.widths, plan.steps.elements
        element, weight = plan.widths.element, plan.widths.weight
        jammed = Unpacked(weight.precision + 1, weight.exponents)  # Its last bit is dropped.
        self._unpackers = [Unpacker(plan.widths.conversion.input, element) for _ in range(count)]
        self._weight_unpackers = [Unpacker(FP32, jammed) for _ in range(count)]
        self._sets, self._largest = WeightSets(plan), BlockExponent(plan)

        # From a vector's last step at `i`, the times when that is unpacked and its first is read.
        self._unpacked = self._unpackers[0].latency
        self._read = max(
            self._unpacked + 1,
            self._weight_unpackers[0].latency,
            self._unpacked + self._largest.latency - self._sets.latency - 1,
        )
        self._store = VectorStore(
            plan.family,
            width=element.bits * count,
            steps=plan.steps.in_vector,
            wait=self._read - 1 - self._unpacked,
        )
        self._read_cycles = max(self._store.latency, self._sets.latency) + 1
        self._largest.latency = self._read + self._read_cycles - self._unpacked
        self.latency = self._read + self._read_cycles - 1
        super().__init__({
            "en": In(1, init=1).array(_OWN_ENABLES + 2 * count),
            "i": In(step_flow(plan)),
            "o": Out(operand_signature(plan)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.store = store = self._store
        m.submodules.weight_sets = sets = self._sets
        m.submodules.block_exponent = largest = self._largest
        en, output_en, *others = self.en[:_OWN_ENABLES]
        pipe, i = Pipeline(m, en), self.i
        m.d.comb += Cat(store.en, sets.en, largest.en).eq(Cat(others))

        numbers, weights = self._unpack(m)
        valid = pipe.delay("valid", i.valid, self._unpacked, reset=True)
        copy = pipe.delay("copy", i.copy, self._unpacked)
        wait = self._read - 1 - self._unpacked
        m.d.comb += [
            store.write.eq(valid),
            store.word.eq(numbers),
            store.release.eq(pipe.delay("stored", valid & store.write_last, wait, reset=True)),
            largest.valid.eq(valid),
            largest.last.eq(store.write_last),
            largest.copy.eq(copy),
            Cat(largest.numbers).eq(numbers),
            sets.load.eq(pipe.delay("load", i.load, self._read - 1, reset=True)),
            sets.key.eq(pipe.delay("key", i.key, self._read - 1)),
            sets.copy.eq(pipe.delay("waiting_copy", copy, wait)),
            sets.last.eq(store.release),
            sets.word.eq(weights),
            sets.read_place.eq(store.read_place),
        ]
        self._send(m, en, Pipeline(m, output_en))
        m.d.comb += self.o.block.eq(largest.o)
        return m

    def _send(self, m: Module, en: Value, outputs: Pipeline) -> None:
        """The registers after the two memories."""
        pipe, store, sets, o = Pipeline(m, en), self._store, self._sets, self.o
        cycles, spare = self._read_cycles - 1, self._read_cycles - 1 - store.latency
        m.d.sync += o.start.eq(en & pipe.delay("read", store.valid, spare, reset=True))
        m.d.comb += o.last.eq(pipe.delay("last", store.last, spare + 1))

        copied = pipe.delay("copied", Pipeline(m, en & sets.last).reg("copied", sets.copy), cycles)
        numbers, form = outputs.delay("stored_step", store.data, spare), self._widths.element
        extra = form.precision - self._widths.element_bits  # They are a number's lowest bits.
        for n, number in enumerate(o.numbers):
            bits = numbers.word_select(n, form.bits)
            cut = Cat(bits[:extra] & copied.replicate(extra), bits[extra:])
            m.d.comb += number.eq(outputs.reg(f"number_{n}", cut))

        # Synthesis would make a multiplexer into a reset, which is a second long net after `en`.
        ones, form = pipe.delay("ones", sets.unweighted, cycles), self._widths.weight
        weights = outputs.delay("stored_weights", sets.data, cycles - sets.latency)
        for n, weight in enumerate(o.weights):
            stored = weights.word_select(n, form.bits) & ~ones.replicate(form.bits)
            m.d.comb += weight.eq(outputs.reg(f"weight_{n}", stored | ones << form.precision - 1))

    def _unpack(self, m: Module) -> tuple[Value, Value]:
        """A step's elements, and its weights at the time when they are to be stored."""
        enables, weights = iter(self.en[_OWN_ENABLES:]), []
        for n, (x, w) in enumerate(zip(self._unpackers, self._weight_unpackers, strict=True)):
            m.submodules[f"unpacker_{n}"], m.submodules[f"weight_unpacker_{n}"] = x, w
            m.d.comb += [
                x.en.eq(next(enables)),
                x.x.eq(self.i.elements[n]),
                w.en.eq(next(enables)),
                w.x.eq(self.i.weights[n]),
            ]
            cut = w.o.as_value()[1:]  # The significand is lowest.
            weights.append(Pipeline(m, w.en).delay(f"weight_{n}", cut, self._read - w.latency))
        return Cat(x.o for x in self._unpackers), Cat(weights)
