"""What a waveform shows: the core's stages, as probes in Verilog and as a GTKWave save file."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from vcd.gtkw import GTKWColor, GTKWSave

from rope_hdl.arithmetic.conversion import VECTOR_EXPONENT_BITS, Unpacked
from rope_hdl.config import CoreConfig
from rope_hdl.formats import FP32, FloatFormat, Format
from rope_hdl.gateware.angles.given import GivenAngles
from rope_hdl.gateware.angles.row_cache import RowCache
from rope_hdl.gateware.angles.source import AngleSource
from rope_hdl.gateware.lanes.lane import Lane
from rope_hdl.gateware.signatures import coefficient_shape, position_layout
from rope_hdl.interface.registers import STATUS_BITS
from rope_hdl.interface.side_streams import ANGLE_FRACTION_BITS, ANGLES, SideStream
from rope_hdl.tools.verilog import core_blocks

__all__ = ["probes", "write_save_file"]


_TO_REAL = """function real _to_real(input [63:0] x, input integer exponent_bits, fraction_bits);
  integer field, bias;
  begin
    bias = (1 << exponent_bits - 1) - 1;
    field = (x >> fraction_bits) % (1 << exponent_bits);
    _to_real = x % (64'd1 << fraction_bits);
    _to_real = _to_real / 2.0 ** fraction_bits + (field == 0 ? 0.0 : 1.0);
    _to_real = _to_real * 2.0 ** ((field == 0 ? 1 : field) - bias);
    if (x[exponent_bits + fraction_bits]) _to_real = -_to_real;
  end
endfunction
function real _unpacked_to_real(input [63:0] x, input integer exponent_bits, precision);
  integer exponent;
  begin
    exponent = $signed(x << 64 - precision - exponent_bits) >>> 64 - exponent_bits;
    _unpacked_to_real = x % (64'd1 << precision);
    _unpacked_to_real = _unpacked_to_real * 2.0 ** (exponent + 1 - precision);
    if (x[exponent_bits + precision]) _unpacked_to_real = -_unpacked_to_real;
  end
endfunction"""


class _Trace(NamedTuple):
    name: str
    expression: str
    bits: int = 1  # 0 for a real number.
    style: str = "signed"


class _Stage(NamedTuple):
    title: str
    traces: list[_Trace]
    folded: bool = False

    @property
    def scope(self) -> str:
        """It starts with an underscore, as no core's name does, so it cannot hide the core."""
        return "_" + self.title.lower().replace(" ", "_")


def probes(config: CoreConfig) -> str:
    """Verilog that gives every trace a plain name and an ordinary number format.

    Traces are driven from outside their scope, where one could hide a core of the same name.
    """
    lines = [_TO_REAL]
    for stage in _stages(config):
        drivers = []
        lines.append(f"if (1) begin : {stage.scope}")
        for name, expression, bits, _ in stage.traces:
            if bits:
                size = f"[{bits - 1}:0] " if bits > 1 else ""
                lines.append(f"  wire {size}{name};")
                drivers.append(f"assign {stage.scope}.{name} = {expression};")
            else:
                lines.append(f"  real {name};")
                drivers.append(f"always @* {stage.scope}.{name} = {expression};")
        lines += ["end", *drivers]
    return "\n".join(lines)


def write_save_file(config: CoreConfig, path: Path, waveform: str, start: int, cycle: int) -> None:
    """A view of ``waveform``, which lies beside ``path``, from ``start``. Times are in ps."""
    with path.open("w") as file:
        save = GTKWSave(file)
        save.dumpfile(waveform, abspath=False)
        save.savefile(path.name, abspath=False)
        save.timestart(start)
        save.size(1600, 1000)
        save.zoom_markers(-math.log2(1.7 * cycle))  # A dozen cycles, with room for numbers.
        save.signals_width(200)
        save.sst_expanded(False)
        for stage in _stages(config):
            with save.group(stage.title, closed=stage.folded):
                for name, _, bits, style in stage.traces:
                    size = f"[{bits - 1}:0]" if bits > 1 else ""
                    save.trace(
                        f"_stages.{stage.scope}.{name}{size}",
                        alias=name,
                        datafmt="real" if not bits else style if bits > 1 else "bin",
                        color=GTKWColor.green if bits == 1 else GTKWColor.yellow,
                    )


@lru_cache(maxsize=1)
def _stages(config: CoreConfig) -> list[_Stage]:
    top, blocks = config.name, list(core_blocks(config).walk())

    def instances[Part](kind: type[Part]) -> list[tuple[Part, Callable[[Any], str]]]:
        """Each component of a kind, with a function that gives its ports' names in the Verilog."""
        return [
            (block.component, partial(block.reference, top))
            for block in blocks
            if isinstance(block.component, kind)
        ]

    def flags(prefix: str, *names: str) -> list[_Trace]:
        return [_Trace(name, f"{top}.{prefix}{name}") for name in names]

    def words(port: str, bits: int, count: int) -> list[str]:
        return [f"{top}.{port}_tdata[{n * bits} +: {bits}]" for n in range(count)]

    def stream(port: str, name: str, fmt: Format) -> list[_Trace]:
        return flags(f"{port}_", "tvalid", "tready", "tlast") + [
            _element(f"{name}{n}", word, fmt, fmt.stride)
            for n, word in enumerate(words(port, fmt.stride, 2 * config.lanes))
        ]

    def side_stream(side: SideStream) -> _Stage:
        traces = flags(f"{side.port}_", "tvalid", "tready")
        for n, word in enumerate(words(side.port, side.word_bits, side.beat_words)):
            if side.name == ANGLES:
                name, steps = f"{('cos', 'sin')[n % 2]}{n // 2}", f"$itor($signed({word}))"
                traces.append(_fraction(name, steps, ANGLE_FRACTION_BITS))
            else:
                traces.append(_element(f"{side.name}{n}", word, FP32))
        return _Stage(f"{side.name.capitalize()} stream", traces)

    def coefficient(name: str, signal: str) -> _Trace:
        shape = coefficient_shape(config.arithmetic)
        sign, magnitude = f"{signal}[{shape.width - 1}]", f"{signal}[{shape.width - 2}:0]"
        steps = f"$itor($signed({signal}))"
        if not shape.signed:
            steps = f"({sign} ? -1.0 : 1.0) * $itor({magnitude})"
        return _fraction(name, steps, config.arithmetic.coefficient_bits)

    def field(name: str, style: str) -> _Trace:
        place = position_layout(config.arithmetic)[name]
        bits = f"{top}.s_axis_pos_tdata[{place.offset} +: {place.width}]"
        return _Trace(name, bits, place.width, style)

    def rotation(lane: Lane, port: Callable[[Any], str]) -> list[_Trace]:
        given, made = lane.plan.input_format, lane.plan.output_format
        return [
            *(_element(n, port(x), given) for n, x in zip("ab", lane.x, strict=True)),
            coefficient("cos", port(lane.cos)),
            coefficient("sin", port(lane.sin)),
            *(_element(f"{n}_rotated", port(y), made) for n, y in zip("ab", lane.y, strict=True)),
        ]

    sources: list[tuple[Any, Any]] = [*instances(AngleSource), *instances(GivenAngles)]
    ((source, source_port),), ((cache, cache_port),) = sources, instances(RowCache)
    positions = [field("position", "signed"), field("vectors", "dec")]
    if config.position_beat.weighted:
        positions += [field("key_weights", "bin"), field("load_weights", "bin")]
    if config.position_beat.scaled:
        positions.append(_element("scale", field("scale", "hex").expression, FP32))
    outputs = stream("m_axis", "y", config.output_format)
    if config.output_user_bits > config.user_bits:
        above = f"{top}.m_axis_tuser[{config.user_bits} +: {VECTOR_EXPONENT_BITS}]"
        outputs.append(_Trace("exponent", above, VECTOR_EXPONENT_BITS))
    angles = [
        _Trace("valid", source_port(source.valid)),
        coefficient("coefficient", source_port(source.coefficients[0])),
        _Trace("bank_filling", cache_port(cache.filling), 8, "dec"),
        _Trace("bank_reading", cache_port(cache.reading), 8, "dec"),
    ]
    return [
        _Stage("Clock", flags("", "aclk", "aresetn")),
        _Stage("Positions", flags("s_axis_pos_", "tvalid", "tready") + positions),
        *map(side_stream, config.side_streams),
        _Stage("Angles", angles),
        _Stage("Input", stream("s_axis", "x", config.input_format)),
        *(
            _Stage(f"Lane {n}", rotation(*lane), folded=n > 0)
            for n, lane in enumerate(instances(Lane))
        ),
        _Stage("Output", outputs),
        _Stage("Status", flags("status_", *STATUS_BITS)),
    ]


def _element(name: str, expression: str, fmt: Format | Unpacked, bits: int | None = None) -> _Trace:
    """A number of this format. An integer may have been extended to more ``bits``."""
    if isinstance(fmt, Unpacked):
        sizes = f"{fmt.exponent_bits}, {fmt.precision}"
        return _Trace(name, f"_unpacked_to_real({expression}, {sizes})", 0)
    if isinstance(fmt, FloatFormat):
        return _Trace(name, f"_to_real({expression}, {fmt.exponent_bits}, {fmt.fraction_bits})", 0)
    return _Trace(name, expression, bits or fmt.bits)


def _fraction(name: str, steps: str, fraction_bits: int) -> _Trace:
    # Six decimals tell any two coefficients apart, and fit in a cycle's width on the screen.
    return _Trace(name, f"$floor(1e6 * {steps} / {1 << fraction_bits} + 0.5) / 1e6", 0)
