"""An unpacker and a packer back to back, against the model's conversion of a copied element."""

import numpy as np
from amaranth import Module

from rope_hdl.gateware.numbers.packer import packer
from rope_hdl.gateware.numbers.unpacker import Unpacker
from rope_sim import model
from rope_sim.traffic.stimulus import any_elements
from tests.hdl.gateware.blocks import Case, check_blocks, later
from tests.support import make_config, rng


def conversion(data, out_data, sizes):
    """Corners, any bits, and numbers of few bits between the powers of two in ``sizes``, of which
    many are ties."""
    config = make_config(data=data, out_data=out_data)
    fmt, out, form = config.input_format, config.output_format, config.conversion.unpacked
    m = Module()
    m.submodules += [before := Unpacker(fmt, form), after := packer(out, form)]
    m.d.comb += after.i.eq(before.o)

    short = np.ldexp(rng().uniform(-1, 1, 300), rng(1).integers(1, out.precision + 4, 300)).round()
    short = np.ldexp(np.frexp(short)[0], rng(2).integers(*sizes, 300)).astype(fmt.dtype)
    just_above = fmt.from_patterns(short.view(fmt.pattern_dtype)[:60] + 1)
    x = np.concatenate([any_elements(config, rng(), (100,)), short, just_above])
    x = np.concatenate([fmt.from_patterns(fmt.corner_patterns), x])
    wanted = [model.copy(config, element[None, None]) for element in x]
    y = [each.y.view(out.pattern_dtype).item() for each in wanted]
    results = (after.y, y), (after.saturated, [each.saturated for each in wanted])
    outputs = [(port, later(before.latency + after.latency, values)) for port, values in results]
    name = f"{data}_to_{out_data}".replace("-", "_")
    return Case(name, m, [(before.x, x.view(fmt.pattern_dtype))], outputs)


def test_every_kind_of_format_is_rounded_once_to_every_other():
    cases = [
        conversion("fp32", "fp8-e4m3", (-11, 11)),
        conversion("fp16", "int8", (-2, 10)),
        conversion("int32", "fp16", (8, 19)),
        conversion("fp32", "bf16", (-138, -120)),
    ]
    check_blocks(cases)
