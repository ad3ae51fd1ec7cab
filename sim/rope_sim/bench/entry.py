"""The one cocotb test, which the simulator's Python loads: it runs `run_bench`'s job."""

import pickle
from pathlib import Path
from typing import Any

import cocotb

from rope_sim.bench.runner import JOB, RESULT


@cocotb.test()
async def job(dut: Any) -> None:
    try:
        bench, arguments = pickle.loads(Path(JOB).read_bytes())
        Path(RESULT).write_bytes(pickle.dumps((None, await bench(dut, *arguments))))
    except Exception as error:
        Path(RESULT).write_bytes(pickle.dumps((str(error) or repr(error), None)))
        raise
