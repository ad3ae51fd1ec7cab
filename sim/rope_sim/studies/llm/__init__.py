"""A transformers model whose RoPE is done elsewhere. Importing this package needs torch."""

from importlib.util import find_spec

from rope_hdl.errors import RopeError

if not find_spec("torch"):
    raise RopeError(
        "running a language model needs torch, from the llm extra: in the checkout, use "
        "./run --extra llm, or pip install '.[llm]'"
    )
