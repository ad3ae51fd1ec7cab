"""The self-test fails a core that is wrong about a scale, a weight, an angle or an exponent."""

import pytest
from amaranth import Cat, ResetSignal, Signal

from rope_boards.host.emulator import SimulatedBoard
from rope_hdl.errors import CheckFailed
from rope_hdl.gateware.core import RopeCore
from rope_sim.traffic.stimulus import safe_operands
from tests.boards.lines import NORM, Line, assert_rotates, tensor
from tests.support import make_config, rng


def low(value):
    return value.eq(0)


def swapped_weights(core):
    given = core.s_axis_weight_tdata
    return core.datapath.weight.p.eq(Cat(given[32:64], given[:32]))


STATIC = {
    "the scale's significand is ignored": lambda core: low(core.datapath.positions.p.scale[:23]),
    "a low bit of the scale is lost": lambda core: low(core.datapath.positions.p.scale[11]),
    "a bad scale is taken for a good one": lambda core: low(core.datapath.positions.p.scale[31]),
    "K has Q's weights": lambda core: low(core.datapath.positions.p.key_weights),
    "weights are never loaded": lambda core: low(core.datapath.positions.p.load_weights),
    "two weights change places": swapped_weights,
    "a low bit of a weight is lost": lambda core: low(core.datapath.weight.p[11]),
    "a low bit of an input is lost": lambda core: low(core.datapath.i.p.elements[0][0]),
}
DYNAMIC = {
    "a low bit of cos is lost": lambda core: low(core.datapath.angle.p[10]),
    "a low bit of sin is lost": lambda core: low(core.datapath.angle.p[34]),
    "the exponent is never odd": lambda core: low(core.m_axis_tuser[0]),
    "the exponent is never negative": lambda core: low(core.m_axis_tuser[7]),
}


class Faulty(RopeCore):
    """It is right in its first run from reset, and has the next of its faults in each later one."""

    def __init__(self, config, faults):
        super().__init__(config)
        self.faults = faults

    def elaborate(self, platform):
        m = super().elaborate(platform)
        runs = Signal(8, reset_less=True)
        running = Signal(reset_less=True)
        m.d.sync += [running.eq(~ResetSignal()), runs.eq(runs + (running & ResetSignal()))]
        for run, fault in enumerate(self.faults, 1):
            with m.If(runs == run):
                m.d.comb += fault(self)
        return m


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "faults"),
    [
        ({"data": "int32", "quantize": "static", **NORM}, STATIC),
        ({"quantize": "dynamic", "angles": "input"}, DYNAMIC),
    ],
    ids=["static, norm", "dynamic, given angles"],
)
def test_each_fault_fails_the_self_test(options, faults, monkeypatch):
    config = make_config(4, context=24, out_data="int8", **options)
    driver = Line(SimulatedBoard(Faulty(config, faults.values()), "any")).connect(monkeypatch)
    for name in faults:
        with pytest.raises(CheckFailed, match="results differ"):
            driver.self_test()
            pytest.fail(f"it passed although {name}")
    driver.self_test()  # The faults have run out.
    assert_rotates(driver, config, *tensor(config, 5, 3), 0, safe_operands(config, rng(), 5))
