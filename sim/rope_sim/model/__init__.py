"""What a core should compute, in NumPy.

The names here are the *bit-exact model*, which is the specification that the gateware follows.
`reference` is the formula in float64, and shares no arithmetic with it. `accuracy` measures the
distance between the two, and `bound` computes the most that it can be.
"""

from rope_sim.model.cos_sin import coefficients
from rope_sim.model.operands import NO_OPERANDS, Operands, Rotated
from rope_sim.model.vectors import copy, rotate

__all__ = ["NO_OPERANDS", "Operands", "Rotated", "coefficients", "copy", "rotate"]
