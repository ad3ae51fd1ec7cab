"""All that the generator needs to know about a chip family, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path

__all__ = [
    "BlockRam",
    "CoefficientEncoding",
    "Dsp",
    "Family",
    "Logic",
    "LutWeights",
    "PackagedFile",
]


@dataclass(frozen=True, kw_only=True)
class CoefficientEncoding:
    """How finely cos and sin are made. This decides a core's results, bit for bit."""

    fraction_bits: int  # Of a coefficient: all that the DSP block takes.
    guard_bits: int  # Further fraction bits that are kept until a coefficient's one rounding.
    phase_bits: int  # Of an angle, in turns.
    index_bits: int  # Of the quarter-wave table's address, which fills one block RAM.
    sign_magnitude: bool = False  # Otherwise coefficients are two's complement.
    amplified_step: int = 1  # A step of 2 gives up a fraction bit where the gain is above 1.
    ties_down: bool = False  # Which way an output rounds when it is exactly half-way.

    @property
    def exact_operand_bits(self) -> int:
        """The widest operand that the coefficient for 1.0, which is a step short, returns exactly.

        At ``fraction_bits``, the most negative operand gives a tie, which must be rounded down.
        """
        return self.fraction_bits - 1 + self.ties_down


@dataclass(frozen=True, kw_only=True)
class Dsp:
    """The family's hard multiplier."""

    operand_bits: int
    wide_operand_bits: int | None = None  # Of the other operand, if that one may be wider.
    signed_only: bool = False  # An unsigned operand must then be a bit narrower.
    cell: str | None = None  # The vendor's name for it, if the core instantiates it.
    can_stall: bool = True  # Whether each block may have a clock enable of its own.
    lanes_only: bool = False  # Blocks are so few that the angle source's products are LUTs.

    @property
    def ports(self) -> tuple[int, int]:
        """The widths of the two operands, the narrower first."""
        return self.operand_bits, self.wide_operand_bits or self.operand_bits


@dataclass(frozen=True, kw_only=True)
class BlockRam:
    """The family's block RAM, with one write port and one read port."""

    shapes: tuple[tuple[int, int], ...]  # Each width and depth that uses every bit.
    latency: int
    lut_depth: int  # A memory of up to this depth is better made of logic.
    has_lut_ram: bool = True
    # LUT RAM of any width is about as quick as other logic, and needs few registers of its own.
    quick_lut_ram: bool = False
    cell: str | None = None  # The vendor's name for it.
    inferred: bool = False  # Synthesis makes that cell, and the core does not instantiate it.

    @property
    def bits(self) -> int:
        width, depth = self.shapes[0]
        return width * depth


@dataclass(frozen=True, kw_only=True)
class LutWeights:
    """The LUTs that synthesis makes of each thing that `rope_hdl.estimate` counts."""

    gate_luts: float = 0  # A LUT's worth of gates.
    adder_bits: float = 0
    sum_luts: float = 0  # Gates after an adder's bit, which one LUT could make with that bit.
    inverters: float = 0  # An operand's bit that an adder takes inverted.
    lone_registers: float = 0  # A register that has no LUT or adder bit to itself.
    port_registers: float = 0  # A register that is fed from outside its block.
    shift_registers: float = 0  # A chain of three or more registers.
    memory_slices: float = 0  # A bit of a memory that is made of logic, at one LUT's depth.


@dataclass(frozen=True, kw_only=True)
class Logic:
    """The family's LUTs, and how they are counted."""

    unit: str = "LUTs"
    lut_inputs: int = 4
    luts_shift: bool = False  # Whether a LUT can replace a chain of registers.
    cell_luts: Mapping[str, int] = field(default_factory=dict, hash=False)  # For each primitive.
    # How the names of registers and carries begin, if each takes a cell unless it shares a LUT's.
    register_cells: str | None = None
    carry_cell: str | None = None
    packed_cell: str | None = None  # A DSP block that takes in the registers and adder around it.
    weights: LutWeights = field(default_factory=LutWeights)


@dataclass(frozen=True)
class PackagedFile:
    package: str
    name: str

    @property
    def path(self) -> Path:
        return Path(str(resources.files(self.package)), self.name)


@dataclass(frozen=True, kw_only=True)
class Family:
    """``name`` is the value of ``--target``.

    ``cells`` names the module whose ``CELLS`` makes the family's blocks in Amaranth. It is a name
    so that the software model can use a family without loading any gateware.

    ``block_models`` simulate the DSP and RAM blocks. The exported Verilog also needs
    ``logic_models``, and a synthesised netlist needs ``netlist_models`` in their place. An export
    copies the models of the DSP block, the RAM block and ``logic_cells`` out of those files.
    """

    name: str
    title: str
    coefficients: CoefficientEncoding
    dsp: Dsp
    ram: BlockRam
    cells: str
    logic: Logic = field(default_factory=Logic, repr=False)  # It has no effect on the gateware.
    synthesis: str | None = None  # Yosys's stock script.
    block_models: tuple[PackagedFile, ...] = ()
    logic_models: tuple[PackagedFile, ...] = ()
    netlist_models: tuple[PackagedFile, ...] = ()
    logic_cells: tuple[str, ...] = ()  # Cells that a core instantiates besides the two blocks.
    model_switches: tuple[str, ...] = ()  # Macros to define when whole files of models are read.
    model_macros: tuple[str, ...] = ()  # Macros that the copied models use, to be defined as empty.
    yosys_credit: str | None = None  # If the copied models are Yosys's, their file and copyright.
    # Names that the vendor's cells take. A set prints in no fixed order, so it is not printed.
    primitives: frozenset[str] = field(default=frozenset(), repr=False)

    @property
    def instantiated_cells(self) -> list[str]:
        """The vendor's cells that a core may hold. With none, the core suits any FPGA."""
        ram = None if self.ram.inferred else self.ram.cell
        return [cell for cell in (self.dsp.cell, ram, *self.logic_cells) if cell]

    @property
    def cell_models(self) -> list[Path]:
        """The Verilog files that a simulator needs beside a core."""
        return [model.path for model in (*self.block_models, *self.logic_models)]

    def runs_on(self, chip: Family) -> bool:
        """Whether a core for this family can be built for a chip of the family ``chip``."""
        return self == chip or not self.instantiated_cells
