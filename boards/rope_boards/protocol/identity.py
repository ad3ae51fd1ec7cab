"""What a board says that it holds."""

import hashlib
import struct
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from rope_hdl.arithmetic import tables
from rope_hdl.config import Angles, CoreConfig, Quantize
from rope_hdl.errors import RopeError
from rope_hdl.formats import Coefficients, IntegerFormat, find_format

__all__ = ["Identity"]

_NAME_BYTES = 18
# By version: the version's own byte, and then as many of the fields as it has. A board takes the
# first version that can describe its core. A host that does not know that version refuses the
# board, so add one whenever the protocol or a core's arithmetic changes.
_FIRST = f"<B{_NAME_BYTES}s{_NAME_BYTES}sHI10B?6s"
_VERSIONS = {1: struct.Struct(_FIRST), 2: struct.Struct(f"{_FIRST}10sBd")}
# A board stores each of these as its place in the list, so a new name can only go at the end.
_ENUMS: dict[str, Any] = {
    "target": ("generic", "ecp5", "ice40"),
    "angles": (Angles.PHASE, Angles.TABLE, Angles.INPUT),
    "coefficients": tuple(map(Coefficients, ("fixed", "fp16", "bf16", "int8"))),
    "data": ("int16", "int8", "bf16", "fp16", "int24", "int32", "fp32"),
    "quantize": (Quantize.NONE, Quantize.STATIC, Quantize.DYNAMIC),
}
_FIRST_FORMATS = _ENUMS["data"][:4]  # Version 1 knows no others.
_TEXTS = ("board", "model", "out_data")
_NO_EFFECT = ("board", "model", "lanes")  # These do not change the results.


@dataclass(frozen=True, kw_only=True)
class Identity:
    """``rotation`` is a hash of the frequencies, gains, pairing and axes, as the core holds them.

    Names are cut to 18 bytes. ``angle_bits`` is 0 where the angle is not cut, and ``norm_eps`` is 0
    where there is no norm. A core that is given its angles has 0 for ``context``, ``axes`` and
    ``profiles``, and only its pairing in the hash.
    """

    board: str
    model: str
    head_dim: int
    context: int
    axes: int
    profiles: int
    lanes: int
    target: str
    angles: Angles
    coefficients: Coefficients
    angle_bits: int
    data: str
    out_bits: int
    out_shift: int
    programmable: bool
    rotation: str
    out_data: str
    quantize: Quantize = Quantize.NONE
    norm_eps: float = 0.0

    @classmethod
    def of(cls, config: CoreConfig, board: str) -> Self:
        spec, computes = config.spec, config.angles is not Angles.INPUT
        words = [
            (
                tables.frequency_words(config.arithmetic, profile),
                tables.gain_word(config.arithmetic, profile),
            )
            for profile in spec.profiles * computes
        ]
        rotation = (words, spec.pair_in.tolist(), spec.pair_out.tolist(), spec.pair_axes * computes)
        return cls(
            board=_text(board.encode()),
            model=_text(spec.name.encode(errors="replace")),
            head_dim=spec.head_dim,
            context=spec.context * computes,
            axes=spec.axes * computes,
            profiles=len(spec.profiles) * computes,
            lanes=config.lanes,
            target=config.target,
            angles=config.angles,
            coefficients=config.coefficients,
            angle_bits=config.angle_bits or 0,
            data=config.data,
            out_bits=config.output_format.bits,
            out_shift=config.out_shift,
            programmable=config.programmable,
            rotation=hashlib.sha256(repr(rotation).encode()).hexdigest()[:12],
            out_data=config.output_format.name,
            quantize=config.quantize,
            norm_eps=float(config.norm_eps or 0),
        )

    @property
    def version(self) -> int:
        known = self.data in _FIRST_FORMATS and self.angles is not Angles.INPUT
        later = self.out_data, self.quantize, self.norm_eps
        plain = _implied_output(self.data, self.out_bits), Quantize.NONE, 0
        return 1 if known and later == plain else 2

    def pack(self) -> bytes:
        stored = asdict(self) | {"rotation": bytes.fromhex(self.rotation)}
        stored |= {name: getattr(self, name).encode() for name in _TEXTS}
        stored |= {name: kind.index(stored[name]) for name, kind in _ENUMS.items()}
        layout = _VERSIONS[self.version]
        count = len(layout.unpack(bytes(layout.size)))
        return layout.pack(*(self.version, *stored.values())[:count])

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        try:
            _, *values = _VERSIONS[packed[0]].unpack(packed)
            named = {field.name: value for field, value in zip(fields(cls), values, strict=False)}
            named |= {name: _ENUMS[name][named[name]] for name in named.keys() & _ENUMS}
        except LookupError, struct.error:
            raise RopeError(
                "the board's bitstream comes from another version of rope-fpga: "
                "build it again with this one"
            ) from None
        named |= {name: _text(named[name]) for name in named.keys() & _TEXTS}
        named.setdefault("out_data", _implied_output(named["data"], named["out_bits"]))
        return cls(**named | {"rotation": named["rotation"].hex()})

    def differences(self, wanted: Self) -> list[str]:
        """Where this core's results would not be ``wanted``'s, in words."""
        names = [field.name for field in fields(self) if field.name not in _NO_EFFECT]
        found = [
            f"{name} {getattr(self, name)}, not {getattr(wanted, name)}"
            for name in names
            if name != "rotation" and getattr(self, name) != getattr(wanted, name)
        ]
        if not found and self.rotation != wanted.rotation:
            return ["other frequencies, gains or pairing"]
        return found


def _implied_output(data: str, out_bits: int) -> str:
    """The outputs' format in version 1, which does not store it."""
    return f"int{out_bits}" if isinstance(find_format(data), IntegerFormat) else data


def _text(name: bytes) -> str:
    return name[:_NAME_BYTES].rstrip(b"\0").decode(errors="ignore")
