"""A few lanes, with everything between the sequencer and the output that they need."""

from itertools import pairwise
from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import Out

from rope_hdl.angles.row_cache import read_signature
from rope_hdl.config import CoreConfig
from rope_hdl.control.skid import SkidBuffer
from rope_hdl.flow import beat_layout
from rope_hdl.pairing.network import pairing, unpairing
from rope_hdl.pairing.plan import Slots
from rope_hdl.rotation.array import RotationArray

__all__ = ["Column"]


class Column(wiring.Component):
    """``i ─► pairing ─► array ─► unpairing ─► skid ─► o``, in ``latency`` cycles.

    It moves as a whole under its skid buffer's enable; ``en`` and ``en_next`` are for the stage
    that feeds it. Columns that get the same ``i.valid`` and ``o.ready`` stay in step with no wire
    between them, so that a wide core has no control signal that must reach every lane.
    """

    i: Any
    o: Any
    cache: Any
    en: list[Signal]
    en_next: Signal
    saturated: Signal

    def __init__(self, config: CoreConfig, slots: Slots, banks: int, cache_latency: int) -> None:
        self._wide = config.wide
        self._array = RotationArray(config, slots, banks, cache_latency)
        self._unpairing = unpairing(config, slots)
        stages = {
            "pairing": pairing(config, slots, banks),
            "array": self._array,
            "unpairing": self._unpairing,
        }
        self._stages: dict[str, Any] = {name: stage for name, stage in stages.items() if stage}
        self.latency = sum(stage.latency for stage in self._stages.values()) + SkidBuffer.latency
        super().__init__({
            "i": self._array.signature.members["i"],
            "o": Out(stream.Signature(beat_layout(config, config.output_bits, slots.lanes))),
            "cache": Out(read_signature(config, slots.lanes, banks)),
            "en": Out(1).array(2),
            "en_next": Out(1),
            "saturated": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        array, stages = self._array, list(self._stages.values())
        for name, stage in self._stages.items():
            m.submodules[name] = stage
        enables = [*self.en, *(stage.en for stage in stages), *array.lane_en]
        m.submodules.skid = skid = SkidBuffer(self.o.p.shape(), len(enables), far=self._wide)

        wiring.connect(m, wiring.flipped(self.i), stages[0].i)
        for earlier, later in pairwise(stages):
            wiring.connect(m, earlier.o, later.i)
        wiring.connect(m, skid.o, wiring.flipped(self.o))
        wiring.connect(m, array.cache, wiring.flipped(self.cache))
        end = stages[-1].o
        m.d.comb += [
            Cat(enables).eq(Cat(skid.en)),
            self.en_next.eq(skid.en_next),
            self.saturated.eq(array.saturated),
            skid.valid.eq(end.valid),
            skid.payload.eq(Cat(*end.elements, end.tag.last, end.tag.user)),
        ]
        if self._unpairing:
            m.d.comb += self._unpairing.divert.eq(array.o.tag.copy)
        return m
