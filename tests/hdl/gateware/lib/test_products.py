import itertools

import pytest
from amaranth import signed, unsigned

from rope_hdl.families import FAMILIES
from rope_hdl.gateware.lib.products import Product, SerialProduct
from rope_hdl.plan.digits import Demand, serial_plans
from rope_hdl.plan.tiles import ProductSize
from tests.hdl.gateware.blocks import Case, check_blocks, operands
from tests.hdl.gateware.cells.cases import product
from tests.support import rng


def serial(target, a, b_bits, interval):
    """Starts as close as is allowed, or a little further apart, with X between them."""
    size = ProductSize(a.width, b_bits, signs=(a.signed, False))
    plan = serial_plans(FAMILIES[target], Demand(size, 1, interval, target != "ice40"))[-1]
    block = SerialProduct(FAMILIES[target], plan, interval, signed=a.signed)
    x, y = operands(a, unsigned(b_bits), count=15)
    starts = (interval + rng().choice([0, 0, 1, 3], len(x))).cumsum().tolist()

    def at_starts(values, delay=0, filler=None):
        by_cycle = dict(zip(starts, values, strict=True))
        return [by_cycle.get(n - delay, filler) for n in range(starts[-1] + delay + 2)]

    inputs = [(block.start, at_starts([1] * len(x), filler=0))]
    inputs += [(block.a, at_starts(x)), (block.b, at_starts(y))]
    p = at_starts([u * v for u, v in zip(x, y, strict=True)], block.latency)
    return Case(f"serial_{b_bits}_{interval}", block, inputs, [(block.p, p)])


@pytest.mark.parametrize("target", ["ecp5", "ice40", "xilinx"])
def test_products_are_exact(target):
    shapes = [(signed(26), unsigned(37)), (unsigned(19), unsigned(5)), (signed(2), unsigned(1))]
    if target != "ice40":
        shapes.append((signed(16), signed(19)))
    budgets = (0, 1, None) if target != "ice40" else (0,)
    cases = [
        product(f"product_{n}", Product(FAMILIES[target], *pair, dsps=dsps), target)
        for n, (pair, dsps) in enumerate(itertools.product(shapes, budgets))
    ]
    cases += [serial(target, signed(14), 37, interval) for interval in (1, 2, 5, 40)]
    check_blocks([*cases, serial(target, unsigned(12), 11, 3)], target=target)
