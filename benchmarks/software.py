"""Time the commands and their Python calls, and print Markdown tables. Use an idle Linux machine.

    ./run python benchmarks/software.py [commands] [tensors] [formats] [calls] [demo]

The tools in the user's cache are used, but none of its cores. So "first" is a core that is new, and
"again" is the best of the repeats after it. CPU time and memory include child processes.
"""

import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

import rope_fpga
from rope_hdl.tools.cache import cache_dir
from rope_sim import engines
from rope_sim.model import Operands

type Row = tuple[str, ...]

SHAPES: dict[str, dict[str, Any]] = {
    "Llama 3.1": {"model": "llama-3.1-8b"},
    "head 80, 20 turned": {"head_dim": 80, "rotary_dim": 20, "heads": 40},
    "head 96": {"head_dim": 96, "heads": 40},
    "head 256": {"head_dim": 256, "heads": 40},
    "M-RoPE": {"model": "qwen2-vl-7b"},
    "10 million positions": {"head_dim": 128, "context": 10_000_000, "heads": 40},
    "Llama 3.1, BF16 core": {"model": "llama-3.1-8b", "data": "bf16"},
}
FORMATS: dict[str, dict[str, Any]] = {
    "int16": {},
    "FP32": {"data": "fp32"},
    "int32 to int8, static scale": {"data": "int32", "out_data": "int8", "quantize": "static"},
    "BF16 to FP8, static scale": {"data": "bf16", "out_data": "fp8-e4m3", "quantize": "static"},
    "BF16 to FP8, dynamic scale": {"data": "bf16", "out_data": "fp8-e4m3", "quantize": "dynamic"},
}
LARGE = (4096, 40, 128)


class Usage(NamedTuple):
    seconds: float
    cpu: float
    peak: int = 0  # Bytes.


def command(line: str) -> Usage:
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    child = subprocess.Popen(
        [sys.executable, "-m", "rope_fpga", *line.split()], stdout=quiet, stderr=quiet
    )
    _, status, used = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"rope-fpga {line} exited with {child.returncode}")
    return Usage(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss << 10)


def call(function: Callable[[], object]) -> Usage:
    start, cpu = time.perf_counter(), sum(os.times()[:4])
    function()
    return Usage(time.perf_counter() - start, sum(os.times()[:4]) - cpu)


def timed(measure: Callable[[], Usage], repeats: int = 2) -> tuple[Usage, Row]:
    first, again = measure(), min(measure() for _ in range(repeats))
    return again, (f"{first.seconds:.2f}", f"{again.seconds:.2f}", f"{again.cpu:.2f}")


def tensor(shape: tuple[int, ...], dtype: str = "int16") -> np.ndarray:
    x = np.random.default_rng(0).integers(-20_000, 20_000, shape, np.int16)
    return x.astype(dtype, copy=False)


def write_input(shape: tuple[int, ...], dtype: str) -> None:
    np.savez("in.npz", x=tensor(shape, dtype), positions=np.arange(shape[0]))


def save(shape: tuple[int, ...], dtype: str = "int16") -> None:
    """In a child, because a command's peak memory starts from that of this process."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_input, shape, dtype).result()


def commands() -> Iterator[Row]:
    yield "Command", "First, s", "Again, s", "CPU, s"
    save((12, 2, 64))
    np.save("one-head.npy", tensor((1500, 128)))
    lines = ["--help", "run --help", "info", "sim --model smollm2-135m"]
    lines.append("run in.npz --out out.npz --model falcon-40b")
    for options in SHAPES.values():
        flags = " ".join(f"--{key.replace('_', '-')} {value}" for key, value in options.items())
        lines += [f"info {flags}", f"export {flags} --out rope"]
    lines += [
        "info --model deepseek-v3 --lanes 32",
        "export --model llama-3.1-8b --lanes 32 --target ecp5 --out rope",
        "export --model smollm2-135m --angles table --context 2048 --out rope",
        "export --model smollm2-135m --angles table --out rope",
        "export --model smollm2-135m --angles table --context 14563 --out rope",  # The limit.
        "run one-head.npy --out out.npz --model llama-3.1-8b",
    ]
    for line in lines:
        yield f"`{line}`", *timed(partial(command, line))[1]


def tensors() -> Iterator[Row]:
    """The whole command, files and start-up included."""
    yield (
        *("`run --model llama-3.1-8b`", "x", "First, s", "Again, s", "CPU, s"),
        *("Mpairs/s", "Peak, MB", "Peak ÷ files"),
    )
    for times, dtype in ((1, "int16"), (10, "int16"), (1, "float32"), (10, "float32")):
        save(shape := (times * LARGE[0], *LARGE[1:]), dtype)
        for engine in ("model", "cxxrtl")[: 1 + (dtype == "int16")]:
            line = f"run in.npz --out out.npz --model llama-3.1-8b --engine {engine}"
            used, cells = timed(partial(command, line), 1)
            files = sum(Path(name).stat().st_size for name in ("in.npz", "out.npz"))
            yield (
                *(f"`--engine {engine}`", f"{dtype} {' × '.join(map(str, shape))}", *cells),
                f"{np.prod(shape) / 2e6 / used.seconds:.1f}",
                *(f"{used.peak / 1e6:.0f}", f"{used.peak / files:.2f}"),
            )


def formats() -> Iterator[Row]:
    """Each engine's rate on wide and mixed formats, by CPU time, and against its rate on int16."""
    yield "Engine", "Formats", "x", "CPU, s", "Mpairs/s", "÷ int16's", "Peak ÷ tensors"
    for engine, tokens in (("model", 16384), ("reference", 4096), ("cxxrtl", 512), ("icarus", 4)):
        rates = []
        for name, options in FORMATS.items():
            # A child, because a later command's peak memory starts from that of this process.
            with ProcessPoolExecutor(1) as pool:
                cpu, share = pool.submit(rotation, options, engine, tokens).result()
            rates.append(tokens * LARGE[1] * LARGE[2] / 2e6 / cpu)
            yield (
                *(engine, name, f"{tokens} × {LARGE[1]} × {LARGE[2]}", f"{cpu:.2f}"),
                *(f"{rates[-1]:.3g}", f"{rates[-1] / rates[0]:.2f}", f"{share:.2f}"),
            )


def rotation(options: dict[str, Any], engine: str, tokens: int) -> tuple[float, float]:
    """The best CPU time after any compiling, and Python's peak of memory over the tensors' size."""
    config = rope_fpga.core(model="llama-3.1-8b", **options).config
    x = (tensor((tokens, *LARGE[1:])) // 64).astype(config.input_format.dtype)
    operands = Operands(scale=0.2) if config.position_beat.scaled else Operands()

    def rotate(count: int) -> np.ndarray:
        return engines.rotate(config, x[:count], np.arange(count), 0, operands, engine=engine).y

    rotate(1)
    tracemalloc.start()
    size = x.nbytes + rotate(tokens).nbytes
    peak = x.nbytes + tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(call(partial(rotate, tokens)).cpu for _ in range(2)), peak / size


def calls() -> Iterator[Row]:
    yield "Core", "Call", "First, s", "Again, s", "CPU, s", "Mpairs/s"
    for name, options in SHAPES.items():
        core = rope_fpga.core(**options, name="called")  # A name that `commands` has not cached.
        spec = core.config.spec
        for function in (rope_fpga.info, partial(rope_fpga.export, out="rope"), rope_fpga.sim):
            label = getattr(function, "func", function).__name__
            yield name, f"`{label}`", *timed(partial(call, partial(function, core)), 1)[1], ""

        runs = [("icarus", 8, 40, "int16"), ("cxxrtl", 1024, 40, "int16")]
        runs += [("model", 1, 40, "int16"), ("model", 4096, 40, "int16")]
        runs += [("model", 4096, 40, "float32"), ("model", 163_840, 1, "int16")]
        for engine, tokens, heads, dtype in [*runs, ("reference", 1024, 40, "float32")]:
            x = tensor((tokens, heads, spec.head_dim), dtype)
            x = x.astype(core.config.input_format.dtype) if dtype == "int16" else x
            positions = np.random.default_rng(0).integers(0, spec.context, (spec.axes, tokens))
            rotate = partial(rope_fpga.run, core, x, positions, engine=engine)
            used, cells = timed(partial(call, rotate), 1)
            label = f"`run`, {engine}, {dtype} {tokens} × {heads}"
            yield name, label, *cells, f"{x.size / 2e6 / used.seconds:.3g}"


def demo() -> Iterator[Row]:
    yield "Command", "First, s", "Again, s", "CPU, s"
    yield "`demo`", *timed(partial(command, "demo"), 1)[1]


def main() -> None:
    # `calls` comes last: it makes this process large.
    tables = {table.__name__: table for table in (commands, tensors, formats, demo, calls)}
    if not set(chosen := sys.argv[1:] or tables) <= set(tables):
        sys.exit(__doc__)
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        for tool in ("yowasp", "icarus"):
            Path(tool).symlink_to(cache_dir(tool))
        os.environ["ROPE_FPGA_CACHE"] = folder
        for name in filter(chosen.__contains__, tables):
            print(f"\n{name}: {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start\n")
            for number, row in enumerate(tables[name]()):
                print(f"| {' | '.join(row)} |", flush=True)
                if not number:
                    print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
