"""The precision studies: against float64, and on a language model."""

from rope_fpga.studies.evaluation import evaluate
from rope_fpga.studies.patching import patch
from rope_fpga.studies.sweeping import sweep

__all__ = ["evaluate", "patch", "sweep"]
