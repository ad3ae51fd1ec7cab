"""Small cores in harnesses, and the rules that several proofs share."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring

from rope_hdl.config import CoreConfig
from rope_hdl.gateware.control.issuer import VectorIssuer
from rope_hdl.gateware.core import RopeCore
from rope_hdl.spec import load_model
from tests.formal.prover import Harness


def small(layout="interleaved", head_dim=4, heads=2, **options):
    spec = load_model(head_dim=head_dim, layout=layout, base=2, context=2).spec
    return CoreConfig(spec=spec, heads=heads, angles="table", data="int8", **options)


def driven(h, component):
    """The component, with every input free."""
    h.m.submodules += component
    for path, member, signal in component.signature.flatten(component):
        if member.flow is wiring.In:
            h.m.d.comb += signal.eq(h.free("_".join(map(str, path)), member.shape))
    return component


def overridden(monkeypatch, component, outputs):
    """Drive some of a component's outputs by the statements that ``outputs`` gives."""
    elaborate = component.elaborate

    def replacement(self, platform):
        m = elaborate(self, platform)
        m.d.comb += outputs(self)
        return m

    monkeypatch.setattr(component, "elaborate", replacement)


def data_side(config, monkeypatch):
    """A core whose grants come at any time and say anything: more than any positions can do."""
    h = Harness()
    valid, grant = h.free("grant_valid"), h.free("grant", 8)

    monkeypatch.setattr(VectorIssuer, "elaborate", lambda *_: Module())
    overridden(monkeypatch, VectorIssuer, lambda unit: [unit.o.valid.eq(valid), unit.o.p.eq(grant)])
    return h, driven(h, RopeCore(config))


def holds_until_taken(h, name, valid, ready, payload):
    waiting = h.past(valid & ~ready & ~h.reset)
    h.never(f"{name} is withdrawn", waiting & ~valid)
    h.never(f"{name} changes while it waits", waiting & (payload != h.past(payload)))
    h.never(f"{name} is offered in reset", h.past(h.reset) & valid)
    h.cover(f"{name} is taken after a wait", waiting & ready)


def keeps_order(h, *, taken, moving, offered, mark_in, mark_out, latency):
    """Marks are 0 on any number of beats, then 1 and 2 on one beat each, then 3. No control signal
    depends on them, so if that order always survives, every order does.

    Vectors have two beats. Returns whether one is half taken.
    """
    mid_vector = Signal()
    sent = Signal(2)
    received = Signal(2)

    def following(mark, start):
        return Mux(mark == 0, start, Mux(mark == 3, 3, mark + 1))

    h.m.d.comb += mark_in.eq(following(sent, h.free("start")))
    with h.m.If(taken):
        h.m.d.sync += [sent.eq(mark_in), mid_vector.eq(~mid_vector)]
    with h.m.If(offered & moving):
        h.m.d.sync += received.eq(mark_out)
    h.never("a beat is out of turn", offered & (mark_out != following(received, mark_out[0])))

    quiet = Signal(latency + 1)
    h.m.d.sync += quiet.eq(Mux(taken | ~moving, 0, Cat(1, quiet)))
    h.never("a whole vector stays inside", quiet[-1] & ~mid_vector & (sent != received))
    h.cover("the marked beats come out, and it empties", quiet[-1] & (received == 3))
    return mid_vector
