"""A design as a tree of blocks, each with the ports that its Verilog module will have.

Amaranth makes a module's ports from the nets that happen to cross its boundary, and names each
after any signal on that net. So a port's name can mislead, and two copies of a component differ.
Here a component's ports are its signature's members, whatever is connected to them.
"""

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from amaranth import Fragment, Instance, Module, Signal, Value
from amaranth.hdl import MemoryInstance
from amaranth.hdl._ast import Assign, SignalDict, SignalSet
from amaranth.hdl._ir import Design, PortDirection
from amaranth.hdl._xfrm import LHSMaskCollector, TransformedElaboratable
from amaranth.lib import wiring

from rope_hdl.tools.verilog_names import Namespace, snake_case

__all__ = ["Block", "Port", "split"]


class Port(NamedTuple):
    name: str
    signal: Signal
    is_output: bool


@dataclass
class Block:
    """One instance of a module.

    Attributes
    ----------
    path : the instance names that lead to it from the top, whose own path is empty.
    kind : what its module is named after: the component's class, in snake case.
    component : what was elaborated to make it, or None for a bare `Module`.
    parts : its submodules by instance name. Each is a block, a vendor's cell or a memory.
    copies : signals from outside that equal one of its ports, each with that port's signal.
    registers : the signals that its own clocked statements drive.
    """

    path: tuple[str, ...]
    kind: str
    fragment: Fragment
    component: Any
    ports: list[Port] = field(default_factory=list)
    parts: dict[str, Block | Fragment] = field(default_factory=dict)
    copies: list[tuple[Signal, Signal]] = field(default_factory=list)
    registers: list[Signal] = field(default_factory=list)

    @property
    def summary(self) -> str:
        """The first sentence of the component's docstring."""
        text = (type(self.component).__doc__ or "") if self.component else ""
        paragraph = " ".join(inspect.cleandoc(text).split("\n\n")[0].split())
        return re.split(r"(?<=\.) ", paragraph)[0].replace("`", "").rstrip(":")

    def walk(self) -> Iterator[Block]:
        """This block and every block inside it, parents first."""
        yield self
        for part in self.parts.values():
            if isinstance(part, Block):
                yield from part.walk()

    def reference(self, top: str, port: Any) -> str:
        """The hierarchical name of one of this block's ports, under the module ``top``."""
        (name,) = (each.name for each in self.ports if each.signal is Value.cast(port))
        return ".".join((top, *self.path, name))


def split(design: Design) -> Block:
    """The top block of a prepared design. Its ports are the design's, in the same order."""
    return _Splitter(design).block(design.fragment, ())


class _Splitter:
    def __init__(self, design: Design) -> None:
        self._design = design
        self._drivers = SignalDict()  # The fragment that drives each signal.
        self._sources = SignalDict()  # For a signal that only copies another, that other.
        self._registers: dict[Fragment, list[Signal]] = {}
        for _, signal, direction in design.ports:
            if direction is PortDirection.Input:
                self._drivers[signal] = None
        for fragment in design.fragments:
            self._find_drivers(fragment)

    def block(self, fragment: Fragment, path: tuple[str, ...]) -> Block:
        component = _author(fragment)
        kind = snake_case(type(component).__name__) if component else "logic"
        block = Block(path, kind, fragment, component, registers=self._registers[fragment])
        if path:
            self._add_ports(block)
        else:
            block.ports = [
                Port(name, signal, self._drives(fragment, signal, way is PortDirection.Output))
                for name, signal, way in self._design.ports
                if len(signal)
            ]
        names = Namespace(port.name for port in block.ports)
        for part, wanted, _ in fragment.subfragments:
            name = names.claim(wanted or "", "inst")
            block.parts[name] = self.block(part, (*path, name)) if type(part) is Fragment else part
        return block

    def _add_ports(self, block: Block) -> None:
        """The clock and the reset, the signature's members, and other signals that cross over."""
        fragment, names = block.fragment, Namespace()
        members = SignalDict()
        if isinstance(block.component, wiring.Component):
            for path, member, value in block.component.signature.flatten(block.component):
                if isinstance(signal := Value.cast(value), Signal) and len(signal):
                    is_output = self._drives(fragment, signal, member.flow is wiring.Out)
                    name = names.claim("_".join(map(str, path)), "port")
                    members[signal] = Port(name, signal, is_output)
                    block.ports.append(members[signal])

        crossing = [
            signal
            for signal in self._design.fragments[fragment].used_signals
            if len(signal)
            and signal not in members
            and self._design.signal_lca[signal] is not fragment
        ]
        # A block with one clock calls it `clk` in any domain, so that its copies stay identical.
        timing = []
        for pin in ("clk", "rst"):
            pins = [getattr(domain, pin) for domain in fragment.domains.values()]
            found = [signal for signal in crossing if any(signal is each for each in pins)]
            timing += [(pin if len(found) == 1 else signal.name, signal) for signal in found]
        block.ports[:0] = [
            Port(names.claim(name), signal, self._drives(fragment, signal))
            for name, signal in timing
        ]

        done, carriers = SignalSet(signal for _, signal in timing), SignalDict()
        for signal in (each for each in crossing if each not in done):
            is_output = self._drives(fragment, signal)
            source = signal if is_output else self._sources.get(signal, signal)
            if not is_output and source in carriers:
                block.copies.append((signal, carriers[source]))
                continue
            if not is_output:
                carriers[source] = signal
            block.ports.append(Port(names.claim(signal.name), signal, is_output))

    def _drives(self, fragment: Fragment, signal: Signal, if_undriven: bool = False) -> bool:
        """Whether ``signal`` is driven in ``fragment``, at any depth."""
        if signal not in self._drivers:
            return if_undriven
        driver = self._drivers[signal]
        while driver is not None and driver is not fragment:
            driver = self._design.fragments[driver].parent
        return driver is fragment

    def _find_drivers(self, fragment: Fragment) -> None:
        self._registers[fragment] = []
        outputs = LHSMaskCollector()
        if isinstance(fragment, Instance):
            for value, direction in fragment.ports.values():
                if direction == "o":
                    outputs.visit_value(value, ~0)
        elif isinstance(fragment, MemoryInstance):
            for port in fragment._read_ports:
                outputs.visit_value(port._data, ~0)
        for signal in outputs.lhs:
            self._note_driver(signal, self._design.fragments[fragment].parent)

        for domain, statements in fragment.statements.items():
            for statement in statements:
                assigned = LHSMaskCollector()
                assigned.visit_stmt(statement)
                for signal in assigned.lhs:
                    if domain != "comb" and signal not in self._drivers:
                        self._registers[fragment].append(signal)
                    self._note_driver(signal, fragment)
                if domain == "comb" and _is_copy(statement):
                    self._sources[statement.lhs] = statement.rhs

    def _note_driver(self, signal: Signal, fragment: Fragment) -> None:
        self._sources.pop(signal, None)  # The last assignment wins.
        if self._drivers.setdefault(signal, fragment) is not fragment and len(signal):
            place = ".".join(self._design.fragments[fragment].name)
            raise ValueError(f"{signal.name} is driven both in {place} and outside it")


def _author(fragment: Fragment) -> Any:
    """The component, or else any object of a designer's own class, that made ``fragment``."""
    own = [x for x in fragment.origins or () if not isinstance(x, Module | TransformedElaboratable)]
    return min(own, key=lambda each: not isinstance(each, wiring.Component), default=None)


def _is_copy(statement: Any) -> bool:
    return (
        isinstance(statement, Assign)
        and isinstance(statement.lhs, Signal)
        and isinstance(statement.rhs, Signal)
        and len(statement.lhs) == len(statement.rhs)
    )
