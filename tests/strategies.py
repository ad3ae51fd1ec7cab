"""Hypothesis strategies for the options of `tests.support.make_config`."""

from hypothesis import strategies as st

from rope_hdl.families import FAMILIES
from rope_hdl.formats import FORMATS, OUTPUT_FORMATS, Coefficients
from rope_hdl.spec import Layout


@st.composite
def shapes(draw, largest):
    """A head, its span, pairing, axes and lanes, all valid."""
    slots, layout = draw(st.integers(1, largest // 2)), draw(st.sampled_from(Layout))
    axes = draw(st.integers(1, min(3, slots)))
    each = draw(st.just(slots // axes) | st.integers(1, slots // axes))
    pairs = each * axes
    if layout is not Layout.HALF_PER_AXIS:
        pairs = min(pairs + draw(st.integers(0, axes - 1)), slots)
    return {
        "head_dim": 2 * slots,
        "rotary_dim": 2 * pairs,
        "rotary_offset": 2 * draw(st.integers(0, slots - pairs)),
        "layout": layout,
        "pair_axes": tuple(n // each % axes for n in range(pairs)),
        "lanes": draw(st.sampled_from([n for n in range(1, 33) if slots % n == 0])),
    }


@st.composite
def conversions(draw):
    """The formats, the scale and the norm. About a third of these only rotate one format."""
    options = {"data": draw(st.just("int16") | st.sampled_from(list(FORMATS)))}
    if draw(st.integers(0, 3)) == 0:
        return options
    options["quantize"] = draw(st.sampled_from(["none", "static", "dynamic"]))
    wide = ("bf16", "fp32") if options["quantize"] == "dynamic" else ()
    options["out_data"] = draw(st.sampled_from([n for n in OUTPUT_FORMATS if n not in wide]))
    if draw(st.booleans()):
        eps = st.just(1e-6) | st.floats(-126, 64).map(lambda power: 2.0**power)
        options |= {"qk_norm": True, "norm_eps": draw(eps)}
    return options


@st.composite
def cores(draw):
    """Any core. Some of these mixtures cannot be built."""
    angles = draw(st.sampled_from(["phase", "phase", "table", "input"]))
    long = st.integers(1, 300) | st.integers(1, (1 << 24) + 1)
    options = {
        **draw(shapes(largest=24)),
        **draw(conversions()),
        "angles": angles,
        "context": draw(st.integers(1, 60) if angles == "table" else long),
        "heads": draw(st.sampled_from([1, 2, 3, 7, 40])),
        "gains": draw(st.lists(st.just(1.0) | st.floats(0.01, 1.999), min_size=1, max_size=3)),
        "sign": draw(st.sampled_from([1, -1])),
        "target": draw(st.sampled_from(list(FAMILIES))),
        "dsps": draw(st.none() | st.integers(0, 3) | st.integers(0, 40)),
        "fold": draw(st.just(1) | st.sampled_from([1, 1, 2, 3, 4, 7, 16, 40, 80])),
    }
    if angles != "input":
        options["coefficients"] = draw(st.just("fixed") | st.sampled_from(Coefficients))
    rare = {
        "angle_bits": st.integers(2, 22),
        "out_bits": st.integers(1, 33),
        "out_shift": st.integers(1, 16) | st.integers(1, 32),
        "multipliers": st.just(3),
        "user_bits": st.integers(1, 65),
        "programmable": st.just(True),
    }
    for name in draw(st.lists(st.sampled_from(list(rare)), max_size=2)):
        options[name] = draw(rare[name])
    return options
