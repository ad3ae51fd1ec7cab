"""Real models' configs, and vectors from their own code. They are not in the repository.

``ROPE_FPGA_MODEL_CASES`` names their folder. Without it, a module that imports this is skipped.
"""

import json
import os
from pathlib import Path

import pytest

if not (_folder := os.environ.get("ROPE_FPGA_MODEL_CASES")):
    pytest.skip("ROPE_FPGA_MODEL_CASES is not set", allow_module_level=True)

CASES = Path(_folder).resolve()
MODELS = json.loads((CASES / "INDEX.json").read_text())["models"]
MEASURED = json.loads((CASES / "layouts_by_model_type.json").read_text())["measured"]
HEADERS = json.loads((CASES / "gguf_headers.json").read_text())
VECTORS = [(name, case) for name, model in MODELS.items() for case in model["cases"]]


def expecting(outcome):
    return [name for name, model in MODELS.items() if model["expect"] == outcome]
