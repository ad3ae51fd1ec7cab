"""Which simulator to use when the user names none."""

from rope_hdl.config import Angles, CoreConfig
from rope_hdl.formats import by_kind
from rope_sim.engines.kinds import THREADS, Engine, piece_pairs
from rope_sim.simulators import cxxrtl

__all__ = ["choose_engine"]

# A run shorter than this stays on Icarus, which reads the exported Verilog and sees X values.
_BRIEF_SECONDS = 0.5


def choose_engine(config: CoreConfig, pairs: int, heads: int | None = None) -> Engine:
    """Of the two engines that simulate the RTL, the one that is expected to finish first.

    ``heads`` vectors share each position. CXXRTL takes next to no time once it is compiled.
    """
    interpreting = _icarus_seconds(config, pairs, heads or config.heads)
    if interpreting < _BRIEF_SECONDS:
        return Engine.ICARUS
    from rope_sim.engines.compiled import is_compiled

    worth_compiling = interpreting > _compile_seconds(config) and cxxrtl.compiler()
    return Engine.CXXRTL if worth_compiling or is_compiled(config) else Engine.ICARUS


# The two estimates are fitted to runs on an AMD EPYC. What counts is their ratio, which other
# machines share.


def _icarus_seconds(config: CoreConfig, pairs: int, heads: int) -> float:
    """A pair's cos and sin take longer than its rotation, and each position needs its own."""
    rotation = 35e-6 * config.fold * (1 if config.conversion.direct else 2.3)
    a_pair = (rotation + 120e-6 / heads) * (2.5 if config.family.cell_models else 1)
    pieces = -(-pairs // piece_pairs(Engine.ICARUS, config))
    loading = 0.1 * _table_megabits(config)  # Each piece starts the simulator again.
    return loading + (pairs * a_pair + pieces * loading) / max(min(pieces, THREADS), 1)


def _compile_seconds(config: CoreConfig) -> float:
    logic = 2 + 0.5 * config.lanes + 0.015 * config.lanes**2
    # Floats make for more logic, and so do a vendor's cell models. Conversion doubles it.
    lanes = by_kind(config.input_format, integer=lambda _: 1.0, floating=lambda _: 1.5)()
    size = (1.5 if config.family.cell_models else lanes) if config.conversion.direct else 2
    return logic * size + 0.3 * _table_megabits(config)


def _table_megabits(config: CoreConfig) -> float:
    return config.arithmetic.table_bits / 1e6 if config.angles is Angles.TABLE else 0
