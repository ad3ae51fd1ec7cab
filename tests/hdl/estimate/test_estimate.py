import pytest
from amaranth import Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

import rope_fpga
from benchmarks.lut_estimate import FITTED, HELD_OUT, config_for, synthesised_luts
from rope_hdl.estimate import TOLERANCE, Estimator
from rope_hdl.estimate.blocks import Block
from rope_hdl.families import ECP5, FAMILIES
from rope_hdl.gateware.cost import cost
from tests.support import slow

TARGETS = [name for name, family in FAMILIES.items() if family.synthesis]


def features(domain, expression):
    class Circuit(wiring.Component):
        a: In(8)
        b: In(8)
        en: In(1)
        y: Out(8)

        def elaborate(self, platform):
            m = Module()
            m.d[domain] += self.y.eq(expression(self))
            return m

    return dict(+Block(Circuit(), ECP5, block_of=None).features())


@pytest.mark.parametrize(
    ("domain", "expression", "expected"),
    [
        ("comb", lambda c: Mux(c.en, c.a & c.b, c.a ^ c.b), {"gate_luts": 8}),
        ("comb", lambda c: c.a & 0x0F | c.b & 0xF0, {}),
        ("comb", lambda c: c.a.all(), {"gate_luts": 3}),
        ("comb", lambda c: c.a + c.b, {"adder_bits": 8}),
        ("comb", lambda c: (c.a + c.b)[:3], {"adder_bits": 3}),
        ("comb", lambda c: c.a - c.b, {"adder_bits": 8, "inverters": 8}),
        ("sync", lambda c: c.a * c.b + c.en, {}),
        ("sync", lambda c: Mux(c.en, c.a, c.y), {"registers": 8, "port_registers": 8}),
        ("sync", lambda c: c.a[:2].as_signed(), {"registers": 2, "port_registers": 2}),
    ],
)
def test_small_circuits_are_counted_as_synthesis_makes_them(domain, expression, expected):
    assert features(domain, expression) == expected


def test_an_assignment_to_a_chosen_word_counts_as_its_multiplexers():
    class Circuit(wiring.Component):
        a: In(4)
        en: In(1)
        y: Out(8)

        def elaborate(self, platform):
            m = Module()
            m.d.comb += self.y.word_select(self.en, 4).eq(self.a)
            return m

    assert +Block(Circuit(), ECP5, block_of=None).features() == {"gate_luts": 8}


@pytest.mark.parametrize("target", TARGETS)
def test_shared_blocks_change_no_figure(target):
    base, shared = rope_fpga.core(head_dim=16, heads=8, target=target), Estimator()
    for options in ({}, {"dsps": 0}, {"fold": 4}):
        config = base.with_options(**options).config
        size, exact = shared.size(config), cost(config)
        assert size == Estimator().size(config)
        assert (size.dsps, size.rams) == (exact.dsps, exact.rams)


@pytest.mark.parametrize("target", [TARGETS[0], *map(slow, TARGETS[1:])])
@pytest.mark.parametrize(
    "options", [{"quantize": "static"}, slow({"quantize": "dynamic", "fold": 4})]
)
def test_scales_given_angles_and_the_norm_have_an_estimate(target, options):
    plain = rope_fpga.core(head_dim=8, target=target, angles="input", data="bf16")
    config = plain.with_options(out_data="int8", qk_norm=True, norm_eps=1, **options).config
    size, exact = Estimator().size(config), cost(config)
    assert (size.dsps, size.rams) == (exact.dsps, exact.rams)
    assert size.luts > Estimator().size(plain.config).luts


def test_the_generic_target_has_no_estimate():
    with pytest.raises(rope_fpga.RopeError, match="depend on the chip"):
        Estimator().size(rope_fpga.core(head_dim=8).config)


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("options", HELD_OUT[:2], ids=lambda options: options["model"])
def test_luts_are_near_those_of_synthesis(target, options):
    assert options not in FITTED
    config = config_for(target, options)
    assert Estimator().size(config).luts == pytest.approx(synthesised_luts(config), rel=TOLERANCE)
