"""What to build: a model's RoPE, read from a preset, a file or options. NumPy, and no gateware."""

from rope_hdl.spec.load import load_model
from rope_hdl.spec.model import RopeModel
from rope_hdl.spec.norm import NormKind, QkNorm
from rope_hdl.spec.options import ModelOptions
from rope_hdl.spec.presets import PRESETS
from rope_hdl.spec.rope import Layout, Profile, RopeSpec

__all__ = [
    "PRESETS",
    "Layout",
    "ModelOptions",
    "NormKind",
    "Profile",
    "QkNorm",
    "RopeModel",
    "RopeSpec",
    "load_model",
]
