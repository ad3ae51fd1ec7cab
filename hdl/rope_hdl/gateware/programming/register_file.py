"""What each address does."""

from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.arithmetic import tables
from rope_hdl.gateware.angles.signatures import update_signature
from rope_hdl.gateware.lib.logic import at_least, choose
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.programming.axi_lite import AXI_LITE, AxiLitePort
from rope_hdl.gateware.programming.position_sender import PositionSender
from rope_hdl.gateware.programming.staging import StagedFrequencies
from rope_hdl.gateware.signatures import Bundle, Stream
from rope_hdl.interface import registers
from rope_hdl.plan import AnglePlan
from rope_hdl.spec.rope import MAX_HEAD_DIM, MAX_PROFILES

__all__ = ["RegisterFile"]


class RegisterFile(wiring.Component):
    """Stages gains and frequencies, and on COMMIT copies them into the angle source.

    Staging during a commit, an unmapped address and a partial write all answer SLVERR and change
    nothing. A reset keeps what was written, and starts an interrupted copy again. A position beat
    that was sent before a commit goes in before it.

    Members
    -------
    bus : the AXI4-Lite port.
    i, o : the position stream, before and after the registers' own beats join it.
    update, gains : the new frequencies, and the gains in force, for the angle source.
    hold : keeps new position beats out, from a commit until its copy is done.
    idle : says that every row of the beats already taken is made. The copy waits for it.
    copying : high during the copy.
    status, clear : the core's status flags, and a pulse for each that is written with 1.
    """

    bus: Bundle
    i: Stream
    o: Stream
    update: Bundle
    gains: list[Signal]
    hold: Signal
    idle: Signal
    copying: Signal
    status: Signal
    clear: Signal

    def __init__(self, plan: AnglePlan) -> None:
        self._widths = widths = plan.widths
        self._frequencies = StagedFrequencies(plan)
        self._sender = sender = PositionSender(widths)
        super().__init__({
            "bus": In(AXI_LITE),
            **{name: sender.signature.members[name] for name in ("i", "o")},
            "update": Out(update_signature(plan)),
            "gains": Out(widths.gain_bits + 1).array(len(widths.spec.profiles)),
            "hold": Out(1),
            "idle": In(1),
            "copying": Out(1),
            "status": In(len(registers.STATUS_BITS)),
            "clear": Out(len(registers.STATUS_BITS)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, spec = Pipeline(m), self._widths.spec
        m.submodules.frequencies = frequencies = self._frequencies
        m.submodules.port = port = AxiLitePort(frequencies.latency + 1)
        m.submodules.sender = sender = self._sender
        wiring.connect(m, wiring.flipped(self.bus), port.bus)
        wiring.connect(m, wiring.flipped(self.i), sender.i)
        wiring.connect(m, sender.o, wiring.flipped(self.o))
        wiring.connect(m, frequencies.update, wiring.flipped(self.update))

        def field(stride: int, count: int) -> Value:
            return port.address[stride.bit_length() - 1 : (stride * count).bit_length() - 1]

        def within(name: str, base: int, size: int = 4) -> Value:
            low = size.bit_length() - 1
            return pipe.reg(f"at_{name}", port.address[low:] == base >> low)

        def known(name: str, number: Value, count: int) -> Value:
            return pipe.reg(f"{name}_known", ~at_least(number, count))

        gain = field(registers.GAIN_STRIDE, MAX_PROFILES)
        profile = field(registers.PROFILE_STRIDE, MAX_PROFILES)
        pair = field(registers.PAIR_STRIDE, MAX_HEAD_DIM // 2)
        is_gain = within("gains", registers.GAIN, registers.GAIN_STRIDE * MAX_PROFILES)
        is_gain &= known("gain", gain, len(spec.profiles))
        is_frequency = within("frequencies", registers.FREQUENCY, registers.FREQUENCY)
        is_frequency &= known("profile", profile, len(spec.profiles))
        is_frequency &= known("pair", pair, spec.pairs)
        is_status = within("status", registers.STATUS)
        is_commit = within("commit", registers.COMMIT)
        is_send = within("send", registers.SEND)
        word = field(4, registers.MAX_POSITION_WORDS)
        is_word = within("position", registers.POSITION, 4 * registers.MAX_POSITION_WORDS)
        is_word &= known("word", word, registers.position_words(self._widths))

        pending = Signal(reset_less=True)
        sent_first = Signal()
        write = pipe.reg("write", port.write, reset=True)
        staging = write & ~pending
        m.d.sync += [
            pending.eq(write & is_commit & port.value[0] | pending & ~frequencies.copied),
            sent_first.eq(sender.waiting & (sent_first | ~pending)),
            self.clear.eq(Mux(write & is_status, port.value, 0)),
        ]
        allowed = is_status | is_commit | (is_gain | is_frequency) & ~pending
        allowed |= (is_send | is_word) & ~sender.refused
        m.d.comb += [
            self.hold.eq(pending & ~sent_first),
            sender.word.eq(word),
            sender.value.eq(port.value),
            sender.write_word.eq(write & is_word),
            sender.write_send.eq(write & is_send),
            port.write_refused.eq(pipe.reg("write_refused", ~allowed)),
            frequencies.profile.eq(profile),
            frequencies.pair.eq(pair),
            frequencies.high.eq(port.address[2]),
            frequencies.value.eq(port.value),
            frequencies.write.eq(pipe.reg("stage_frequency", staging & is_frequency, reset=True)),
        ]
        staged = self._gains(
            m, port.value, gain, pipe.reg("stage_gain", staging & is_gain, reset=True)
        )

        # The copy borrows the staged RAM's read port, so the bus must have come to rest.
        pause = pipe.reg("pause", self.hold & self.idle, reset=True)
        resting = pipe.reg("resting", pause & pending & ~port.busy, reset=True)
        start = resting & pending & ~self.copying
        m.d.sync += self.copying.eq(start | self.copying & ~frequencies.copied)
        m.d.comb += [port.pause.eq(pause), frequencies.copy.eq(start)]

        readable = [
            (within("id", registers.ID), registers.ID_VALUE),
            (within("shape", registers.SHAPE), registers.shape_value(self._widths)),
            (is_status, self.status),
            (is_commit, pending),
            (is_send, Cat(sender.waiting, sender.overrun)),
            (pipe.reg("is_word", is_word), sender.stored),
            (pipe.reg("is_gain", is_gain), staged.shift_left(32 - len(staged))),
            (pipe.reg("is_frequency", is_frequency), frequencies.stored),
        ]
        answer = reduce(or_, (Mux(selected, word, 0) for selected, word in readable))
        m.d.comb += [
            port.answer.eq(pipe.reg("answer", answer)),
            port.read_refused.eq(pipe.reg("read_refused", Cat(s for s, _ in readable) == 0)),
        ]
        return m

    def _gains(self, m: Module, value: Value, number: Value, write: Value) -> Value:
        """Keeps each profile's staged and live gain. Returns staged gain ``number``."""
        staged = []
        for n, profile in enumerate(self._widths.spec.profiles):
            init, width = tables.gain_word(self._widths, profile), len(self.gains[n])
            staged.append(Signal(width, name=f"staged_gain_{n}", init=init, reset_less=True))
            live = Signal(width, name=f"live_gain_{n}", init=init, reset_less=True)
            with m.If(Pipeline(m).reg(f"stage_gain_{n}", write & (number == n))):
                m.d.sync += staged[n].eq(value[-width:])
            with m.If(self.copying):
                m.d.sync += live.eq(staged[n])
            m.d.comb += self.gains[n].eq(live)
        return Pipeline(m).reg("staged_gain", choose(staged, number))
