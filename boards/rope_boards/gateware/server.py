"""Answers the host's requests."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rope_boards.gateware.buffer import SYMBOL
from rope_boards.gateware.input_shifter import record_byte
from rope_boards.gateware.uart import BYTES
from rope_boards.protocol.frames import BUFFER_BYTES, TAG_BYTES, Command, Sizes
from rope_hdl.gateware.lib.logic import lookup
from rope_hdl.gateware.lib.pipeline import Pipeline

__all__ = ["RequestServer"]


class RequestServer(wiring.Component):
    """Gives one reply on ``o`` for each request on ``i``, whatever the request holds.

    The core is reset between requests, so none can affect another. That reset lasts while the
    next reply's tag is sent, which is long enough for both clock domains.

    Members
    -------
    i, o : the requests' symbols, and the replies'.
    records, results : the bytes on their way to the core, and those that come back.
    saturated : the core's flag.
    test, serving, progress, idle, stuck, passed, hung : as in `Supervisor`.
    """

    i: Any
    o: Any
    records: Any
    results: Any
    saturated: Signal
    test: Signal
    serving: Signal
    progress: Signal
    idle: Signal
    stuck: Signal
    passed: Signal
    hung: Signal

    def __init__(self, sizes: Sizes, identity: bytes) -> None:
        self._sizes, self._identity = sizes, identity
        super().__init__({
            "i": In(stream.Signature(SYMBOL)),
            "o": Out(stream.Signature(SYMBOL)),
            "records": Out(stream.Signature(record_byte(sizes.config))),
            "results": In(BYTES),
            **dict.fromkeys(("test", "serving", "progress"), Out(1)),
            **dict.fromkeys(("saturated", "idle", "stuck", "passed", "hung"), In(1)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, self.o
        index = Signal(range(len(self._identity)))
        saturated = Signal()
        stuck = Signal()
        at_end, sent = i.valid & i.p.end, o.valid & o.ready
        drained = self._records(m)
        # `index` stands still for longer than this takes, because `o` is never ready twice running.
        identity_byte = Pipeline(m).reg("identity_byte", lookup(list(self._identity), index, 8))

        with m.If(sent):
            m.d.sync += index.eq(index + 1)
        with m.FSM() as fsm:
            with m.State("echo"):
                m.d.comb += [o.valid.eq(self.idle & i.valid & ~i.p.end), o.p.byte.eq(i.p.byte)]
                m.d.comb += i.ready.eq(sent)
                m.d.sync += [saturated.eq(0), stuck.eq(0)]
                with m.If(at_end):
                    m.next = "skip"
                with m.Elif(sent & (index == TAG_BYTES)):
                    m.d.sync += index.eq(0)
                    with m.Switch(i.p.byte):
                        for command in Command:
                            with m.Case(command):
                                m.next = command.name
                        with m.Default():
                            m.next = "skip"
            with m.State(Command.INFO.name):
                m.d.comb += [o.valid.eq(1), o.p.byte.eq(identity_byte)]
                with m.If(sent & (index == len(self._identity) - 1)):
                    m.next = "skip"
            with m.State(Command.SELF_TEST.name):
                m.d.comb += self.test.eq(1)
                m.next = "skip"
            with m.State(Command.ROTATE.name):
                m.d.comb += [
                    self.records.valid.eq(i.valid & ~i.p.end),
                    i.ready.eq(self.records.ready & ~i.p.end),
                    o.valid.eq(self.results.valid),
                    o.p.byte.eq(self.results.p),
                    self.results.ready.eq(o.ready),
                ]
                m.d.sync += [saturated.eq(self.saturated), stuck.eq(self.stuck)]
                with m.If(at_end & drained | self.stuck):
                    m.next = "skip"
            with m.State("skip"):
                m.d.comb += i.ready.eq(1)
                with m.If(at_end):
                    m.next = "status"
            with m.State("status"):
                status = Cat(self.passed, saturated, stuck | self.hung)  # See `Status`.
                m.d.comb += [o.valid.eq(self.idle), o.p.byte.eq(status), o.p.end.eq(1)]
                m.d.sync += index.eq(0)
                with m.If(sent):
                    m.next = "echo"
        m.d.comb += self.serving.eq(fsm.ongoing(Command.ROTATE.name))
        return m

    def _records(self, m: Module) -> Value:
        """Marks the ends of headers and beats. Returns whether every beat has come back."""
        sizes, records, pipe = self._sizes, self.records, Pipeline(m)
        in_vectors = Signal()
        vectors = Signal(4)
        byte = Signal(range(max(sizes.header, sizes.beat_in)))
        beat = Signal(range(sizes.config.beats))
        returned = Signal(range(sizes.beat_out))
        outstanding = Signal(range(BUFFER_BYTES // sizes.beat_in))

        last = byte == Mux(in_vectors, sizes.beat_in - 1, sizes.header - 1)
        m.d.comb += [
            records.p.byte.eq(self.i.p.byte),
            records.p.header.eq(~in_vectors),
            records.p.last.eq(last),
        ]
        given, got = records.valid & records.ready, self.results.valid & self.results.ready
        # The bytes of rows are counted apart from those of headers and vectors.
        counted = given
        if sizes.rows:
            counted &= ~self._rows(m, given, ~in_vectors & last & (vectors != 0))
        with m.If(counted):
            m.d.sync += byte.eq(Mux(last, 0, byte + 1))
            with m.If(~in_vectors & (byte == 0)):
                m.d.sync += vectors.eq(records.p.byte)
            with m.Elif(~in_vectors & last):
                m.d.sync += in_vectors.eq(vectors != 0)
            with m.Elif(last & (beat == sizes.config.beats - 1)):
                m.d.sync += [beat.eq(0), vectors.eq(vectors - 1), in_vectors.eq(vectors != 1)]
            with m.Elif(last):
                m.d.sync += beat.eq(beat + 1)

        whole = returned == sizes.beat_out - 1
        with m.If(got):
            m.d.sync += returned.eq(Mux(whole, 0, returned + 1))
        beat_in = pipe.reg("beat_in", counted & in_vectors & last)
        beat_out = pipe.reg("beat_out", got & whole)
        m.d.sync += [
            outstanding.eq(outstanding + beat_in - beat_out),
            self.progress.eq(given | got),
        ]
        with m.If(~self.serving):
            m.d.sync += Cat(in_vectors, byte, beat, returned, outstanding).eq(0)
        return (outstanding == 0) & ~beat_in

    def _rows(self, m: Module, given: Value, ends_header: Value) -> Value:
        """Marks the rows that a header announces. Returns whether a byte belongs to one."""
        records, lengths = self.records, self._sizes.rows
        coming = Signal(len(lengths))
        byte = Signal(range(max(lengths)), name="row_byte")
        m.d.comb += records.p.row.eq(coming & ~(coming - 1))  # The first of those still to come.
        ends = Cat(byte == length - 1 for length in lengths) & records.p.row
        with m.If(given & coming.any()):
            m.d.sync += [byte.eq(Mux(ends.any(), 0, byte + 1)), coming.eq(coming & ~ends)]
        with m.Elif(given & ends_header):
            m.d.sync += coming.eq(records.p.byte)
        with m.If(~self.serving):
            m.d.sync += Cat(coming, byte).eq(0)
        return coming.any()
