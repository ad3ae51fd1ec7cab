"""Four ways to rotate a tensor, behind one call.

The two that simulate the RTL, `interpreted` and `compiled`, have no Python in their loops. Each has
a *player*, a small bench in Verilog or C++ that plays traffic into the core.
"""

from rope_sim.engines.arguments import checked_operands, checked_positions
from rope_sim.engines.choice import choose_engine
from rope_sim.engines.kinds import Engine
from rope_sim.engines.rotation import Progress, rotate

__all__ = ["Engine", "Progress", "checked_operands", "checked_positions", "choose_engine", "rotate"]
