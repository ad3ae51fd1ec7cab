"""The words that pass between the norm stage's blocks."""

from typing import Any

from amaranth.lib import data, wiring
from amaranth.lib.wiring import Out

from rope_hdl.arithmetic.norm import NormArithmetic
from rope_hdl.formats import FP32
from rope_hdl.gateware.lib.terms import shape_holding
from rope_hdl.gateware.numbers.significands import unpacked_layout
from rope_hdl.plan.norm import NormPlan

__all__ = ["block_layout", "operand_signature", "step_flow"]


def step_flow(plan: NormPlan) -> wiring.Signature:
    """Steps of the inputs' elements. With ``load`` they have ``weights``, for the set ``key``."""
    count = plan.steps.elements
    return wiring.Signature({
        "valid": Out(1),
        "elements": Out(plan.widths.conversion.input.bits).array(count),
        "weights": Out(FP32.bits).array(count),
        "copy": Out(1),
        "key": Out(1),
        "load": Out(1),
    })  # fmt: skip


def block_layout(widths: NormArithmetic) -> Any:
    """A vector's block exponent, whether it has an infinity or a NaN, and whether it is copied."""
    exponent = shape_holding(min(widths.block_exponents[0], -1), widths.block_exponents[-1])
    return data.StructLayout({"exponent": exponent, "special": 1, "copy": 1})


def operand_signature(plan: NormPlan) -> wiring.Signature:
    """Steps that are ready for the multipliers. ``start`` pulses for each, and the rest is then
    steady for the steps' interval. ``last`` marks a vector's last step."""
    widths, count = plan.widths, plan.steps.elements
    return wiring.Signature({
        "start": Out(1),
        "last": Out(1),
        "numbers": Out(unpacked_layout(widths.element)).array(count),
        "weights": Out(unpacked_layout(widths.weight)).array(count),
        "block": Out(block_layout(widths)),
    })  # fmt: skip
