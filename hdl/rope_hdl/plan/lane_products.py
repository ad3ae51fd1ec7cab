"""What a lane multiplies, and how many DSP blocks it can use for that."""

from rope_hdl.config import CoreConfig
from rope_hdl.plan.digits import Demand
from rope_hdl.plan.folding import folding
from rope_hdl.plan.tiles import ProductSize, dsp_tiles

__all__ = ["SCALES", "lane_options", "lane_products", "scale_products"]

SCALES = "scales"


def lane_products(config: CoreConfig) -> list[ProductSize]:
    """The size of each of a lane's multipliers: an element by a coefficient."""
    widths = config.arithmetic
    element, coefficient = widths.operand_bits, widths.coefficient_width
    if folded := folding(config):  # A bit-serial lane needs only AND gates.
        element += folded.common_product  # It is then a sum of the two.
        size = ProductSize(element, folded.digit_width, signs=(True, folded.signed_digits))
        return [] if folded.bit_serial else [size] * folded.multipliers
    elements = [element + 1, element + 1, element] if config.multipliers == 3 else [element] * 4
    signs = True, not widths.encoding.sign_magnitude
    return [ProductSize(bits, coefficient, signs=signs) for bits in elements]


def scale_products(config: CoreConfig) -> dict[str, Demand]:
    """Each output's magnitude times a static scale. A folded lane makes its two in turn."""
    widths, folded = config.arithmetic, folding(config)
    if not widths.conversion.scale_bits:
        return {}
    size = ProductSize(widths.rotated_bits - 1, widths.conversion.scale_bits)
    if not folded:
        return {SCALES: Demand(size, 2 * config.lanes, 1)}
    return {SCALES: Demand(size, config.lanes, folded.output_steps, not folded.bit_serial)}


def lane_options(config: CoreConfig) -> dict[int, int]:
    """For each number of DSP blocks that a lane can take, the area that is then left to logic."""
    if config.arithmetic.encoding.sign_magnitude and config.fold == 1:
        return _sign_magnitude_options(config)
    sizes = lane_products(config)
    areas = sorted((t.area for size in sizes for t in dsp_tiles(config.family, size)), reverse=True)
    counts = range(len(areas) + 1)
    return {count: sum(size.whole.area for size in sizes) - sum(areas[:count]) for count in counts}


def _sign_magnitude_options(config: CoreConfig) -> dict[int, int]:
    """Each product can take one block, which leaves the top bits of its operands to logic. Four
    blocks are chained, and leave nothing."""
    element, coefficient = config.arithmetic.operand_bits, config.arithmetic.coefficient_width
    saved = element * config.family.dsp.operand_bits
    if config.multipliers == 4:
        return {count: 4 * element * coefficient - count * saved for count in range(4)} | {4: 0}
    # The common product saves the least, since its operands wait longest in registers.
    whole = 2 * element * (coefficient + 1) + (element + 1) * coefficient
    return dict(enumerate([whole, whole - saved, whole - 2 * saved, whole - 5 * saved // 2]))
