"""Inputs at which a rounding to FP8 can go wrong, and what ml_dtypes makes of them."""

import ml_dtypes
import numpy as np

TYPES = {"fp8-e4m3": ml_dtypes.float8_e4m3fn, "fp8-e5m2": ml_dtypes.float8_e5m2}


def finite_codes(name):
    """The value of every finite code that is not negative, in order."""
    values = np.arange(128, dtype=np.uint8).view(TYPES[name]).astype(np.float64)
    return values[np.isfinite(values)]


def edges(config):
    """Every code and tie, with its two neighbours in the input's format, and that one's corners.

    The last tie is the one past the largest code. Each is there with both signs.
    """
    fmt, codes = config.input_format, finite_codes(config.out_data)
    codes = np.append(codes, 2 * codes[-1] - codes[-2])
    sizes = np.concatenate([codes, (codes[1:] + codes[:-1]) / 2]) * 2.0**config.out_shift
    sizes = sizes[sizes < fmt.largest]
    near = np.concatenate([sizes, -sizes]).astype(fmt.dtype).view(fmt.pattern_dtype)
    patterns = [near - 1, near, near + 1, np.array(fmt.corner_patterns, near.dtype)]
    return fmt.from_patterns(np.unique(np.concatenate(patterns)))


@np.errstate(invalid="ignore", over="ignore")
def expected(config, x):
    """Each element's code, whether it is NaN, and whether it saturates."""
    exact, kind = x.astype(np.float64) / 2.0**config.out_shift, TYPES[config.out_data]
    # ml_dtypes may pass through float32. Rounding to odd on the way there loses no tie's side.
    single = exact.astype(np.float32)
    lost = np.isfinite(exact) & (single != exact)
    bits = single.view(np.uint32) - (lost & (abs(single) > abs(exact))) | lost
    y, nan = bits.view(np.float32).astype(kind), np.isnan(exact)
    # It does not saturate: an overflow gives an infinity, or NaN where the format has none.
    saturates = ~np.isfinite(y) & ~nan
    y[saturates] = np.copysign(float(ml_dtypes.finfo(kind).max), exact[saturates]).astype(kind)
    return y.view(np.uint8), nan, saturates


def check(config, convert, x):
    """Hold ``convert(x[vectors, head_dim])``, which gives results and the status, to ml_dtypes."""
    _, _, saturates = expected(config, x)
    over = x[saturates]
    # The status is one bit, so the overflows nearest the range are each sent alone.
    sizes = over.astype(np.float64)
    alone = [
        side[abs(side.astype(np.float64)).argsort()[:1]]
        for side in (over[sizes > 0], over[sizes < 0])
    ]
    for part, status in [
        (x[~saturates], False),
        *((each, True) for each in (over, *alone) if len(each)),
    ]:
        vectors = np.resize(part, (-(-len(part) // config.spec.head_dim), config.spec.head_dim))
        y, saturated = convert(vectors)
        codes, nan, _ = expected(config, vectors)
        y = y.reshape(vectors.shape)
        assert (np.isnan(y) == nan).all()
        wrong = (y.view(np.uint8) != codes) & ~nan
        assert not wrong.any(), f"{vectors[wrong][:5]} gave {y[wrong][:5]}"
        assert saturated == status
