"""Proofs with the model checker inside Yosys.

A harness is an Amaranth module with free inputs, signals that must never rise, and signals that
must be able to. ABC's `pdr` searches for an inductive invariant, so a proof holds at every depth.
Its `bmc3` finds the covers.
"""

from dataclasses import dataclass, field

from amaranth import Cat, ClockDomain, Module, Signal
from amaranth.back import rtlil

from rope_hdl.tools.yowasp import yosys

SECONDS = 600  # For each check.
_TO_GATES = (
    "read_rtlil harness.il; hierarchy -top harness; proc; flatten; opt_clean; memory; opt; "
    "setattr -unset keep; opt_clean; "
    "techmap; dffunmap; opt_clean; aigmap; opt_clean -purge; setundef -zero"
)


@dataclass
class Harness:
    """Every input is free in every cycle, and so is the reset."""

    m: Module = field(default_factory=Module)
    inputs: list = field(default_factory=list)
    rules: dict = field(default_factory=dict)
    covers: dict = field(default_factory=dict)

    def __post_init__(self):
        self.m.domains.sync = self.domain = ClockDomain()
        self.reset = self.domain.rst

    def free(self, name, shape=1):
        self.inputs.append(Signal(shape, name=name))
        return self.inputs[-1]

    def past(self, value):
        register = Signal(len(value), reset_less=True)
        self.m.d.sync += register.eq(value)
        return register

    def never(self, name, condition):
        self.rules[name] = condition

    def cover(self, name, condition):
        self.covers[name] = condition


def prove(harness, folder, engine="pdr"):
    """Every rule holds for ever, and every cover can be reached.

    The engine `dprove` first merges the registers that induction shows to be always equal. That
    suits rules about copies of one circuit.
    """
    assert harness.rules and harness.covers
    groups = [*harness.rules.values(), *harness.covers.values()]
    outputs = [Signal(name=f"check_{n}") for n in range(len(groups))]
    # `pdr` refuses a check that has no register left. These two stay low, unknown to synthesis.
    low = Signal(2, reset_less=True)
    harness.m.d.sync += low.eq(Cat(low[1] & harness.reset, low[0]))
    harness.m.d.comb += Cat(outputs).eq(Cat(condition.bool() | low[0] for condition in groups))
    ports = [harness.domain.clk, harness.reset, *harness.inputs, *outputs]
    (folder / "harness.il").write_text(rtlil.convert(harness.m, name="harness", ports=ports))

    script = [_TO_GATES, "design -save whole"]
    for n in range(len(groups)):
        script += [f"design -load whole; delete -output o:* o:check_{n} %d; opt_clean -purge"]
        script += [f"write_aiger -zinit check_{n}.aig"]
    yosys("; ".join(script), cwd=folder)

    for n, name in enumerate(harness.rules):
        verdict = _search(engine, n, folder)
        assert verdict != "snl_SAT", f"there is a counterexample: {name}"
        assert verdict == "snl_UNSAT", f"undecided after {SECONDS} s: {name}"
    for n, name in enumerate(harness.covers, start=len(harness.rules)):
        assert _search("bmc3", n, folder) == "snl_SAT", f"never reached: {name}"


def _search(engine, n, folder):
    """Yosys's `abc` pass is the only way to its ABC. So it gets a one-gate design as a pretext,
    and a script that does the real work before returning to that."""
    (folder / "pretext.v").write_text("module p(input a, b, output y); assign y = a & b; endmodule")
    work = f"read_aiger check_{n}.aig; dc2; {engine} -T {SECONDS}; write_status check_{n}.txt"
    (folder / "prove.abc").write_text(f"write_blif p.blif; {work}; read_blif p.blif; strash; map")
    yosys("read_verilog pretext.v; techmap; abc -script prove.abc", cwd=folder)
    return (folder / f"check_{n}.txt").read_text().split()[0]
