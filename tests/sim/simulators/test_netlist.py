"""The core and its primitives after Yosys's stock scripts."""

import json

import pytest
from amaranth import Module, Signal, signed, unsigned
from amaranth.lib.memory import Memory

from rope_hdl.errors import RopeError
from rope_hdl.families import FAMILIES
from rope_hdl.gateware.cells.multiplier import InferredMultiplier
from rope_hdl.gateware.cost import cost
from rope_hdl.gateware.lib.ram import Ram
from rope_hdl.tools.synthesis import synthesise, top_cells
from rope_sim.bench.axi_bench import check_all
from rope_sim.simulators.netlist import cell_counts, netlist_sources, synthesised
from tests.hdl.gateware.blocks import Case, check_blocks, later, operands
from tests.hdl.gateware.cells import cases
from tests.support import BUSY, case_id, make_config, mixed, on_core, slow

SMALL = {"head_dim": 8, "heads": 12, "target": "ice40"}
TABLE = {"angles": "table", "context": 150}


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("ice40", SMALL),
        slow("ice40", {"head_dim": 64, "heads": 12, "lanes": 2, "target": "ice40"}),
        slow("ice40", {**SMALL, "gains": (1.0, 1.3), "data": "bf16", "programmable": True}),
        slow("ice40", {**SMALL, **TABLE, "coefficients": "int8", "out_shift": 3}),
        slow("ice40", {**SMALL, "data": "int8"}),
        slow("ice40", {**SMALL, "lanes": 2, "multipliers": 3, "dsps": 5}),
        slow("ice40", {**SMALL, "multipliers": 3, "dsps": 0}),
        slow("ice40", {**SMALL, "data": "int8", "gains": (1.0, 1.3), "dsps": 3}),
        slow("ice40", {**SMALL, "fold": 4}),
        slow("ice40", {**SMALL, "fold": 8, "lanes": 2, "dsps": 1, "data": "int8"}),
        slow("ice40", {**SMALL, "fold": 4, "data": "bf16", "qk_norm": True, "norm_eps": 1e-6}),
        slow("ice40", {"head_dim": 64, "heads": 12}),
        slow("ice40", {"heads": 1, "multipliers": 3, "data": "int8", "programmable": True}),
        slow("ice40", {**TABLE, "coefficients": "bf16"}),
        slow("ecp5", {"head_dim": 128, "heads": 40, "lanes": 4, "target": "ecp5"}),
        slow("ecp5", {**TABLE, "target": "ecp5", "multipliers": 3, "data": "fp16"}),
        slow("ecp5", {"head_dim": 64, "heads": 12}),
        slow("ecp5", {"heads": 12, "lanes": 2, "target": "ecp5", "multipliers": 3, "dsps": 3}),
        slow("ecp5", {"heads": 90, "target": "ecp5", "multipliers": 3, "dsps": 0}),
    ],
    ids=lambda value: value if isinstance(value, str) else case_id(value),
)
def test_the_netlist_passes_the_cores_bench_and_has_the_stated_cost(family, options):
    config, family = make_config(**options), FAMILIES[family]
    netlist = synthesised(config, family)
    plays = [(mixed(config, 8 if config.beats > 8 else 25), BUSY)]
    on_core(check_all, config, plays, False, sources=netlist_sources(netlist, family))
    if config.family == family:
        counts, stated = cell_counts(netlist), cost(config)
        assert (counts[family.dsp.cell], counts[family.ram.cell]) == (stated.dsps, stated.rams)
    if config.target == "ice40":
        # nextpnr times every port of a DSP block as a register. Select 1 is the accumulator's.
        registers = ("A_REG", "B_REG", "TOPOUTPUT_SELECT", "BOTOUTPUT_SELECT")
        for cell in top_cells(json.loads(netlist.read_text())).values():
            if cell["type"] == "SB_MAC16":
                assert all(int(cell["parameters"][name], 2) == 1 for name in registers)


def test_a_core_for_another_family_is_refused():
    with pytest.raises(RopeError, match="cannot be synthesised for ecp5"):
        synthesised(make_config(**SMALL), FAMILIES["ecp5"])


def check_synthesised(blocks, family):
    """Returns the netlist's cells."""
    found = []

    def prepare(source):
        synthesise(source.parent, FAMILIES[family], "block", source.name)
        netlist = source.with_name("netlist.json")
        found.extend(json.loads(netlist.read_text())["modules"]["block"]["cells"].values())
        return netlist_sources(netlist, FAMILIES[family])

    check_blocks(blocks, prepare=prepare)
    return found


def sum_of_products():
    """Two registered products and their registered sum."""
    m = Module()
    total = Signal(signed(32), reset_less=True)
    m.submodules += (units := [InferredMultiplier(signed(16), signed(16)) for _ in "ab"])
    m.d.sync += total.eq(units[0].p + units[1].p)
    ports = [port for unit in units for port in (unit.a, unit.b)]
    columns = operands(*[signed(16)] * 4)
    sums = later(
        InferredMultiplier.latency + 1, [a * b + c * d for a, b, c, d in zip(*columns, strict=True)]
    )
    return Case("sum", m, list(zip(ports, columns, strict=True)), [(total, sums)])


def test_primitives_survive_the_stock_ice40_script():
    """Yosys breaks ROMs that do not fill a block, and DSP blocks, instantiated or inferred."""
    constant_bit = [word | 8 for word in cases.words(16, 512)]
    roms = [cases.rom("generic", 19, 128), cases.rom("generic", 16, 512, constant_bit)]
    cells = check_synthesised([*roms, cases.dot_product(), sum_of_products()], "ice40")
    assert {"SB_MAC16", "SB_RAM40_4K"} <= {cell["type"] for cell in cells}


class PlainRam(Ram):
    """`Ram`'s ports on a bare memory, so that Yosys picks the block's mode for its exact shape."""

    def __init__(self, target, *, width, depth, init, writable=True):
        super().__init__(target, width=width, depth=depth)
        self.latency, self.memory = 1, Memory(shape=width, depth=depth, init=init)
        self.read, self.write = self.memory.read_port(), writable and self.memory.write_port()

    def elaborate(self, platform):
        m = Module()
        m.submodules.memory, read, write = self.memory, self.read, self.write
        m.d.comb += [read.en.eq(self.en), read.addr.eq(self.read_address)]
        m.d.comb += self.read_data.eq(read.data)
        if write:
            m.d.comb += [write.en.eq(self.write_enable), write.addr.eq(self.write_address)]
            m.d.comb += write.data.eq(self.write_data)
        return m


@pytest.mark.slow
def test_the_ecp5_models_agree_with_blocks_that_yosys_inferred():
    sizes = [(36, 512), (18, 1024), (9, 2048), (4, 4096)]
    blocks = [
        make("generic", *size, kind=PlainRam) for size in sizes for make in (cases.rom, cases.ram)
    ]
    shapes = [(signed(18), signed(18)), (unsigned(18), unsigned(18)), (signed(9), unsigned(16))]
    blocks += [cases.multiplier("generic", a, b) for a, b in shapes]
    cells = check_synthesised(blocks, "ecp5")
    rams = [cell["parameters"] for cell in cells if cell["type"] == "DP16KD"]
    assert {int(ram["DATA_WIDTH_A"], 2) for ram in rams} == {width for width, _ in sizes}
    assert sum(cell["type"] == "MULT18X18D" for cell in cells) == len(shapes)
