"""A core's Verilog or netlist under Icarus, driven by player.v."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

from rope_hdl.config import CoreConfig
from rope_hdl.errors import CheckFailed, RopeError
from rope_sim.engines.feeds import feed_beats, feed_ports
from rope_sim.engines.outcome import CHANCE, Outcome, drain_cycles, status_names
from rope_sim.simulators import icarus
from rope_sim.simulators.emitted import core_file
from rope_sim.traffic import (
    Beats,
    Pauses,
    Response,
    Traffic,
    pack_elements,
    unpack_outputs,
    wire_bytes,
)
from rope_sim.traffic.expected import difference, expected, output_beats, timeout_cycles

__all__ = ["InterpretedCore", "interpreted"]


@contextmanager
def interpreted(
    config: CoreConfig, sources: Sequence[Path] | None = None
) -> Iterator[InterpretedCore]:
    """The emitted Verilog; or ``sources``, which hold the core in another form and its cells."""
    sources = sources or [core_file(config), *config.family.cell_models]
    with TemporaryDirectory() as folder:
        yield InterpretedCore(config, sources, Path(folder))


class InterpretedCore:
    """Every play starts from power-up. Plays can run in separate threads."""

    def __init__(self, config: CoreConfig, sources: Sequence[Path], folder: Path) -> None:
        self._config, self._folder = config, folder
        feeds = feed_ports(config)
        connections = (
            f".{port}_t{name}(feed[{n}].t{name}),"
            for n, port in enumerate(feeds)
            for name in ("valid", "ready", "data")
        )
        defines = {
            "CORE": config.name,
            "FEEDS": len(feeds),
            "FEED_BITS": ",".join(f"32'd{bits}" for bits in reversed(feeds.values())),
            "FEED_PORTS": "".join(connections),
            "INPUT_BITS": config.input_beat_bits,
            "OUTPUT_BITS": config.output_beat_bits,
            "USER_BITS": config.user_bits,
            "OUTPUT_USER_BITS": config.output_user_bits,
            **({"HAS_USER": 1} if config.user_bits else {}),
            **({"HAS_OUTPUT_USER": 1} if config.output_user_bits else {}),
            **({"PROGRAMMABLE": 1} if config.programmable else {}),
        }
        sources = [Path(__file__).with_name("player.v"), *sources]
        self._command = icarus.compile_design(folder, sources, "_player", defines=defines)

    def play(
        self, traffic: Traffic, pauses: Pauses | None = None, *, waveform: Path | None = None
    ) -> Response:
        config, data, pauses = self._config, traffic.data, pauses or Pauses()
        wanted, files = output_beats(config, data), Path(mkdtemp(dir=self._folder))
        numbers = {
            "files": files.name,
            "wanted": wanted,
            "data_idle": int(pauses.data * CHANCE),
            "stall": int(pauses.output * CHANCE),
            "seed": pauses.seed % (1 << 31),
            "timeout": timeout_cycles(config),
            "drain": drain_cycles(config),
        }
        # Verilog reads and writes a word's highest byte first.
        for n, (fed, idle) in enumerate(feed_beats(config, traffic, pauses)):
            (files / f"feed{n}.bin").write_bytes(fed[:, ::-1].tobytes())
            numbers[f"idle{n}"] = idle
        tdata = pack_elements(data.elements, config.input_format.stride)
        inputs = np.hstack([tdata, wire_bytes(data.last), wire_bytes(data.user)])
        (files / "inputs.bin").write_bytes(inputs[:, ::-1].tobytes())
        arguments = [f"+{name}={value}" for name, value in numbers.items()]
        arguments += ["+waves", "-fst"] if waveform else []
        outputs = files / "outputs.hex", files / "waves.fst"
        printed = icarus.run([*self._command, *arguments], self._folder, writes=outputs)
        if waveform:
            waveform.write_bytes((files / "waves.fst").read_bytes())
        text = (files / "outputs.hex").read_text()
        for file in files.iterdir():
            file.unlink()

        if not (ending := re.search(r"^outcome (\d) (\d+) (\w)$", printed, re.MULTILINE)):
            raise CheckFailed(f"the simulation stopped early: {printed.strip()[-500:]}")
        Outcome(int(ending[1])).check(int(ending[2]), wanted)
        width = config.output_beat_bits // 8
        line_bytes = width + 1 + 8  # Each line has tdata, tlast and tuser, in hexadecimal.
        if len(text) != wanted * (2 * line_bytes + 1):
            raise RopeError(f"vvp left its output cut short; free some space in {self._folder}")
        raw = np.frombuffer(bytes.fromhex(text), np.uint8).reshape(-1, line_bytes)[:, ::-1]
        user = raw[:, width + 1 :].copy().view(np.uint64)[:, 0]
        beats = Beats(unpack_outputs(config, raw[:, :width]), raw[:, width] > 0, user)
        return Response(beats, status_names(int(ending[3])))

    def check(self, traffic: Traffic, pauses: Pauses | None = None) -> None:
        """Raise `CheckFailed`, and leave a waveform, unless the response is the model's."""
        want = expected(self._config, traffic)

        def fault(waveform: Path | None) -> str | None:
            try:
                return difference(self._config, self.play(traffic, pauses, waveform=waveform), want)
            except CheckFailed as error:
                return str(error)

        if fault(None):
            waveform = icarus.failure_folder() / "waves.fst"
            raise CheckFailed(f"{fault(waveform)}. Waveform: {waveform}")
