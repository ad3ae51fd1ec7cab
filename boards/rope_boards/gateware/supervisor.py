"""Starts the core, judges the self-test, and gives up on a core that has stopped."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.lib.pipeline import Pipeline

__all__ = ["Supervisor"]

# The iCE40's RAMs read zero for some microseconds after configuration, and its internal oscillator
# takes this long to settle.
_SETTLING_SECONDS = 100e-6
_BLINK_SECONDS = 0.1  # A blink lasts at least this long, and the PLL has as long to lock.


class Supervisor(wiring.Component):
    """Runs the self-test after power-up and on request, and is the core's watchdog.

    It runs on the board's oscillator, so it does not stop when the core does.

    Members
    -------
    locked : the PLL's lock.
    test : runs the self-test again.
    serving : the link is using the core.
    progress : restarts the watchdog.
    done, crc : the self-test has ended, and this is its CRC.
    idle, testing : whether the self-test is over, and whether it is under way.
    running : the core is out of reset, which it is only in the test or while the link is serving.
    stuck : the PLL has lost its lock, or ``timeout`` cycles have passed with no progress.
    passed : the last self-test ended with the ``expected`` CRC. Nothing else sets this.
    hung : the last self-test got stuck.
    alarm : blinks after a self-test that failed.
    """

    locked: Signal
    test: Signal
    serving: Signal
    progress: Signal
    done: Signal
    crc: Signal
    idle: Signal
    testing: Signal
    running: Signal
    stuck: Signal
    passed: Signal
    hung: Signal
    alarm: Signal

    def __init__(self, expected: int, *, hz: float, timeout: int) -> None:
        self._expected = expected
        self._settled, self._blink, self._expired = (
            int(cycles).bit_length()
            for cycles in (hz * _SETTLING_SECONDS, hz * _BLINK_SECONDS, timeout)
        )
        inputs = ("locked", "test", "serving", "progress", "done")
        outputs = ("idle", "testing", "running", "stuck", "passed", "hung", "alarm")
        flags = dict.fromkeys(inputs, In(1)) | dict.fromkeys(outputs, Out(1))
        super().__init__({"crc": In(32), **flags})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        timer = Signal(max(self._blink, self._expired) + 1)
        failed = Signal()

        # The CRC is steady before `done` arrives, so it needs no synchroniser.
        correct = Pipeline(m).reg("correct", self.crc == self._expected)
        wanted = self.testing | self.serving
        m.d.sync += [
            timer.eq(timer + 1),
            self.running.eq(wanted),
            self.stuck.eq(self.running & (timer[self._expired] | ~self.locked)),
            self.alarm.eq(failed & ~timer[self._blink]),
        ]
        with m.If(wanted & ~self.running | self.progress):
            m.d.sync += timer.eq(0)

        with m.FSM():
            with m.State("starting"):
                with m.If(timer[self._settled] & self.locked | timer[self._blink]):
                    m.d.sync += self.testing.eq(1)
                    m.next = "testing"
            with m.State("testing"):
                with m.If(self.done | self.stuck):
                    good = correct & ~self.stuck
                    m.d.sync += [self.passed.eq(good), failed.eq(~good), self.hung.eq(self.stuck)]
                    m.d.sync += self.testing.eq(0)
                    m.next = "idle"
            with m.State("idle"):
                m.d.comb += self.idle.eq(1)
                with m.If(self.test):
                    m.d.sync += [self.testing.eq(1), self.passed.eq(0), failed.eq(0)]
                    m.next = "testing"
        return m
