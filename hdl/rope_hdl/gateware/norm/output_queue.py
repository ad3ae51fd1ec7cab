"""Where normalised beats wait for the columns, and rejoin their tags."""

from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.ram import Ram
from rope_hdl.gateware.norm.counter import count_places
from rope_hdl.plan.norm import NormPlan

__all__ = ["OutputQueue"]


class OutputQueue(wiring.Component):
    """A FIFO that takes steps and gives beats, beside one for the beats' tags.

    Each of a beat's steps has a RAM of its own, so no register has to gather them. The FIFOs have
    no full flag: they hold ``beats`` and ``tags``, and must never be given more.

    Members
    -------
    write_tag, tag : a beat's tag, which comes before its steps.
    write, step : a step of results.
    en : the enable of the outputs. A beat is read at the first after its last step is written.
    valid, elements, beat_tag : that beat, ``latency`` enabled cycles later.
    """

    write_tag: Signal
    tag: Signal
    write: Signal
    step: Signal
    en: Signal
    valid: Signal
    elements: Signal
    beat_tag: Signal

    def __init__(self, plan: NormPlan, tag_bits: int, *, beats: int, tags: int) -> None:
        step_bits = plan.widths.conversion.unpacked.bits * plan.steps.elements
        self._depth = 1 << ceil_log2(beats)
        self._rams = [
            Ram(plan.family, width=step_bits, depth=self._depth) for _ in range(plan.steps.in_beat)
        ]
        self._tags = Ram(plan.family, width=tag_bits, depth=1 << ceil_log2(tags))
        self.latency = max(self._rams[0].latency, self._tags.latency)
        super().__init__({
            "write_tag": In(1),
            "tag": In(tag_bits),
            "write": In(1),
            "step": In(step_bits),
            "en": In(1, init=1),
            "valid": Out(1),
            "elements": Out(step_bits * plan.steps.in_beat),
            "beat_tag": Out(tag_bits),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, tags = Pipeline(m, self.en), self._tags

        def pointer(name: str, like: Signal, advance: Value) -> Signal:
            address = Signal(len(like), name=name)
            with m.If(advance):
                m.d.sync += address.eq(address + 1)
            return address

        # The count is one less than the beats that wait, so its sign says that there are none.
        count = Signal(range(-1, self._depth), init=-1)
        place, last = count_places(m, "step", len(self._rams), self.write)
        push, pop = self.write & last, self.en & ~count[-1]
        # `pop` adds -1, and `push` is the carry in.
        m.d.sync += count.eq((Cat(push, count) + Cat(1, pop.replicate(len(count))))[1:])
        oldest = pointer("oldest", tags.read_address, pop)
        newest = pointer("newest", self._rams[0].write_address, push)

        def stored(name: str, ram: Ram, write: Value, address: Value, word: Value) -> Value:
            m.submodules[name] = ram
            m.d.comb += [
                ram.write_enable.eq(write),
                ram.write_address.eq(address),
                ram.write_data.eq(word),
                ram.en.eq(self.en),
                ram.read_address.eq(oldest),
            ]
            return pipe.delay(name, ram.read_data, self.latency - ram.latency)

        steps = [
            stored(f"steps_{n}", ram, self.write & (place == n), newest, self.step)
            for n, ram in enumerate(self._rams)
        ]
        newest_tag = pointer("newest_tag", tags.write_address, self.write_tag)
        m.d.comb += [
            self.valid.eq(pipe.delay("valid", ~count[-1], self.latency, reset=True)),
            self.elements.eq(Cat(steps)),
            self.beat_tag.eq(stored("tags", tags, self.write_tag, newest_tag, self.tag)),
        ]
        return m
