"""``rope-fpga eval``."""

from dataclasses import asdict, make_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from rope_fpga.api import evaluation
from rope_fpga.api.format_lists import GROUPS
from rope_fpga.cli.console import print_json, print_table, progress, say
from rope_fpga.cli.core_options import JsonFlag, with_options
from rope_fpga.cli.option_help import help_of
from rope_fpga.description.cores import HARDWARE_OPTIONS, MODEL_OPTIONS
from rope_hdl.spec.fields import option
from rope_sim.engines import Engine

# The options alone, not a core: a model whose layers differ in shape takes several cores.
_FIELDS = {
    name: f for name, f in (MODEL_OPTIONS | HARDWARE_OPTIONS).items() if name != "layer_type"
}
_CoreOptions = make_dataclass(
    "_CoreOptions",
    [(name, f.type, option(help_of(f), f.default)) for name, f in _FIELDS.items()],
)

_MODEL = typer.Option(
    "--model", "-m", metavar="MODEL", help="A Hugging Face id, or a folder with a model's weights."
)
_FORMAT = typer.Option(
    "--format",
    "-f",
    metavar="FORMAT",
    help="A further core to try, as in data=bf16 or angles=table,coefficients=int8; or a group: "
    f"{', '.join(GROUPS)}. Can be repeated.",
)
_TEXT = typer.Option(metavar="FILE", help="UTF-8 text to read. Default: a built-in story.")
_CALIBRATION = typer.Option(
    metavar="FILE",
    help="UTF-8 text whose largest Q and K set the scales of --quantize static. "
    "Default: a built-in essay.",
)


@with_options("options", _CoreOptions)
def command(
    options: Any,
    model: Annotated[str, _MODEL],
    formats: Annotated[list[str] | None, _FORMAT] = None,
    text: Annotated[Path | None, _TEXT] = None,
    calibration: Annotated[Path | None, _CALIBRATION] = None,
    tokens: Annotated[int, typer.Option(help="The most of the text to read.")] = evaluation.TOKENS,
    engine: Annotated[Engine, typer.Option(help="What rotates, as for run.")] = Engine.CXXRTL,
    json: JsonFlag = False,
) -> None:
    """Run a language model with every RoPE call going through the simulated RTL.

    Reports KL divergence, top-1 agreement and perplexity against the unmodified model. Needs the
    llm extra.
    """
    given = {name: value for name, value in vars(options).items() if value != _FIELDS[name].default}
    with progress(f"Evaluating {model} with --engine {engine}") as report:
        done = evaluation.evaluate(
            model,
            formats=formats or (),
            text=text,
            calibration=calibration,
            tokens=tokens,
            engine=engine,
            progress=report,
            **given,
        )
    if json:
        print_json(asdict(done))
        return
    rows = [
        (r.format, f"{r.mean_kl:.1e}", f"{r.max_kl:.1e}", f"{r.top1:.2%}", f"{r.perplexity:.4f}")
        for r in done.results
    ]
    print_table(
        [("unmodified", "", "", "", f"{done.perplexity:.4f}"), *rows],
        ("Format", "Mean KL", "Worst KL", "Top-1 agreement", "Perplexity"),
        title=f"{done.model} on {done.tokens:,} tokens",
    )
    first = done.results[0]
    say(
        f"\nEach format rotated {first.pairs:,} pairs, in {first.calls:,} calls from all "
        f"{done.layers} RoPE layers.\nEvery result agreed with the model's own, within "
        f"{max(r.worst for r in done.results):.0%} of their error bounds."
    )
    for r in done.results:
        if r.saturated:
            say(f"With {r.format}, {r.saturated:,} of the {2 * r.pairs:,} elements saturated.")
