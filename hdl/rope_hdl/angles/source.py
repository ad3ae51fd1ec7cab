"""The whole angle source: a request in, a row of finished coefficients out."""

from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl import tables
from rope_hdl.angles.finisher import Finisher
from rope_hdl.angles.pace import Pace
from rope_hdl.angles.phase import PhaseSource, update_signature
from rope_hdl.angles.table import TableSource
from rope_hdl.angles.walker import Walker
from rope_hdl.config import Angles, CoreConfig
from rope_hdl.flow import coefficient_shape, row_key

__all__ = ["AngleSource"]


class AngleSource(wiring.Component):
    """Makes each requested row in slot order, cos before sin, ``pace.outputs`` at a time.

    A row takes ``pace.cycles``; its last coefficient comes ``latency`` cycles after the request
    is taken. Nothing holds it back, so ask only for a row that has room. Only a programmable
    core reads ``update`` and ``gains``.
    """

    i: Any
    valid: Signal
    coefficients: list[Signal]
    update: Any
    gains: list[Signal]

    def __init__(self, config: CoreConfig, pace: Pace) -> None:
        self._config = config
        self._walker, self._finisher = Walker(config, pace), Finisher(config, pace)
        self._source = (PhaseSource if config.angles is Angles.PHASE else TableSource)(config, pace)
        self.latency = pace.cycles - pace.interval
        self.latency += self._walker.latency + self._source.latency + self._finisher.latency
        super().__init__({
            "i": In(stream.Signature(row_key(config))),
            "valid": Out(1),
            "coefficients": Out(coefficient_shape(config)).array(pace.outputs),
            "update": In(update_signature(config, pace)),
            "gains": In(config.gain_bits + 1).array(len(config.spec.profiles)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, source = self._config, self._source
        m.submodules.walker = walker = self._walker
        m.submodules[config.angles.value] = source
        m.submodules.finisher = finisher = self._finisher

        wiring.connect(m, wiring.flipped(self.i), walker.i)
        wiring.connect(m, walker.o, source.i)
        wiring.connect(m, source.o, finisher.i)
        if config.programmable:
            assert isinstance(source, PhaseSource)
            wiring.connect(m, wiring.flipped(self.update), source.update)
            gains = Cat(self.gains)
        else:
            words = [tables.gain_word(config, profile) for profile in config.spec.profiles]
            gains = Cat(Const(word, config.gain_bits + 1) for word in words)
        m.d.comb += [
            Cat(finisher.gains).eq(gains),
            self.valid.eq(finisher.valid),
            Cat(self.coefficients).eq(Cat(finisher.coefficients)),
        ]
        return m
