"""Each component as gates, apart from the components inside it, and what those gates amount to."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from amaranth import Fragment, Instance, Module, Value
from amaranth.hdl import MemoryInstance
from amaranth.hdl._xfrm import TransformedElaboratable
from amaranth.lib import memory, wiring

from rope_hdl.estimate.gates import HIGH, Gates, Kind
from rope_hdl.estimate.lowering import Lowering
from rope_hdl.families import Family
from rope_hdl.gateware.lib.reset import OwnReset

__all__ = ["Block"]


class _Ports(NamedTuple):
    inputs: list[Value]
    outputs: list[Value]


class _Child(NamedTuple):
    block: Block
    nodes: dict[int, int]  # For each node of its own that drives a port, the parent's node.


class Block:
    """``block_of`` gives the block of a component inside this one.

    ``dsps`` and ``rams`` add up the components' own attributes, as `cost` does.
    """

    def __init__(
        self, component: wiring.Component, family: Family, block_of: Callable[[Any], Block]
    ) -> None:
        self._family, self._block_of = family, block_of
        self._gates = Gates(family.logic.lut_inputs)
        self._children: list[_Child] = []
        self._cells: dict[int, Counter[str]] = {}  # What each cell or memory takes, by its node.
        self._packed: list[int] = []  # The cells into which synthesis packs registers.
        self._counted: dict[frozenset[int], Counter[str]] = {}
        self.dsps, self.rams = getattr(component, "dsps", 0), getattr(component, "rams", 0)
        self._in_blocks = bool(self.rams)  # Whether its own memories are block RAM.

        lowering, reads = Lowering(self._gates), dict[int, list[Value]]()
        inputs, outputs = _ports(component)
        for port in inputs:
            lowering.drive(port, [self._gates.node() for _ in range(len(port))])
        self._add(component, lowering, reads)
        lowering.finish()
        for node, values in reads.items():
            self._gates.inputs[node] = [bit for value in values for bit in lowering.bits(value)]
        for node in self._packed:
            self._gates.pack(self._gates.inputs[node])
        self.outputs = [lowering.bits(port) for port in outputs]

    def features(self, used: frozenset[int] | None = None) -> Counter[str]:
        """What the nodes ``used`` depend on, or every output.

        The keys are those of `LutWeights`, ``cell_luts`` for the instantiated cells, ``registers``,
        and ``third_registers`` for those that follow two others in a chain.
        """
        if used is None:
            used = frozenset(bit >> 1 for port in self.outputs for bit in port)
        if used not in self._counted:
            self._counted[used] = self._count(used)
        return self._counted[used]

    def _add(self, part: Any, lowering: Lowering, reads: dict[int, list[Value]]) -> None:
        """Take in ``part``, and all below it down to the next components."""
        below: list[Any] = []
        match part:
            case TransformedElaboratable():  # Enables and resets go to the registers' own pins.
                below = [part._elaboratable_]
            case OwnReset():
                below = [part._block]
            case Instance() | MemoryInstance():
                self._add_cell(part, lowering, reads)
            case Fragment():
                for domain, statements in part.statements.items():
                    lowering.add(domain, statements)
                below = [fragment for fragment, *_ in part.subfragments]
            case Module():  # Amaranth would elaborate its submodules, so they are taken out first.
                below = [
                    sub for sub, _ in (*part._named_submodules.values(), *part._anon_submodules)
                ]
                part._named_submodules, part._anon_submodules = {}, []
                below.append(Fragment.get(part, None))
            case _:
                below = [part.elaborate(None)]
        part._MustUse__used = True
        for each in below:
            if isinstance(each, wiring.Component) and not isinstance(each, memory.Memory):
                self._add_child(each, lowering, reads)
            else:
                self._add(each, lowering, reads)

    def _add_child(self, child: Any, lowering: Lowering, reads: dict[int, list[Value]]) -> None:
        block, whole, nodes = self._block_of(child), self._gates.node(), {0: 0}
        reads[whole >> 1], outputs = _ports(child)
        for port, bits in zip(outputs, block.outputs, strict=True):
            for bit in bits:
                if bit >> 1 not in nodes:
                    nodes[bit >> 1] = self._gates.node(Kind.OTHER, (whole,)) >> 1
            lowering.drive(port, [2 * nodes[bit >> 1] | bit & 1 for bit in bits])
        self._children.append(_Child(block, nodes))
        self.dsps += block.dsps
        self.rams += block.rams

    def _add_cell(self, cell: Any, lowering: Lowering, reads: dict[int, list[Value]]) -> None:
        whole, takes, ram = self._gates.node(), Counter[str](), self._family.ram
        if isinstance(cell, Instance):
            inputs, outputs = ([v for v, way in cell.ports.values() if way == w] for w in "io")
            takes["cell_luts"] = self._family.logic.cell_luts.get(cell.type, 0)
        else:
            ports = (*cell._read_ports, *cell._write_ports)
            inputs = [value for port in ports for value in (port._addr, port._en)]
            inputs += [port._data for port in cell._write_ports]
            outputs = [port._data for port in cell._read_ports]
            layers = -(-cell._data.depth // (ram.lut_depth if ram.has_lut_ram else 1))
            takes["memory_slices"] = 0 if self._in_blocks else layers * sum(map(len, outputs))
        reads[whole >> 1], self._cells[whole >> 1] = inputs, takes
        kind = Kind.OTHER
        if isinstance(cell, Instance) and cell.type == self._family.logic.packed_cell:
            kind = Kind.PRODUCT
            self._packed.append(whole >> 1)
        for value in outputs:
            lowering.drive(value, [self._gates.node(kind, (whole,)) for _ in range(len(value))])

    def _count(self, used: frozenset[int]) -> Counter[str]:
        kinds, inputs = self._gates.kinds, self._gates.inputs
        readers, waiting = Counter(used), list(used)
        while waiting:
            for bit in inputs[waiting.pop()]:
                if (node := bit >> 1) not in readers:
                    waiting.append(node)
                readers[node] += 1

        def before(node: int) -> int:
            """The register whose output is this register's data, or else 0."""
            data = inputs[node][0] >> 1 if node else 0
            return data if kinds[data] is Kind.REGISTER and readers[data] == 1 else 0

        live = {kind: [node for node in readers if kinds[node] is kind] for kind in Kind}
        found, inverted = Counter(adder_bits=len(live[Kind.SUM])), set[int]()
        for node in live[Kind.SUM]:
            readers[inputs[node][2] >> 1] -= 1  # The carry has a wire of its own.
            inverted.update(inputs[node][:2])
        for node in live[Kind.GATE]:
            sums = [
                n for bit in inputs[node] if kinds[n := bit >> 1] is Kind.SUM and readers[n] == 1
            ]
            shares = sums and len({*inputs[node], *inputs[sums[0]]}) <= 1 + self._gates.lut_inputs
            found["sum_luts" if shares else "gate_luts"] += 1
        for node in live[Kind.REGISTER]:
            data, second = inputs[node][0] >> 1, before(before(node))
            if kinds[data] is Kind.OTHER:
                found["port_registers"] += 1
            elif kinds[data] is Kind.REGISTER or readers[data] > 1:
                found["lone_registers"] += 1
            found["registers"] += 1
            found["third_registers"] += bool(second)
            found["shift_registers"] += bool(second and not before(second))
        found["inverters"] = sum(
            bit & 1 and bit > HIGH and kinds[bit >> 1] is not Kind.GATE for bit in inverted
        )
        for node in self._cells.keys() & readers.keys():
            found.update(self._cells[node])
        for block, nodes in self._children:
            found.update(block.features(frozenset(n for n in nodes if n and nodes[n] in readers)))
        return found


def _ports(component: wiring.Component) -> _Ports:
    ports = _Ports([], [])
    for _, member, value in component.signature.flatten(component):
        (ports.inputs if member.flow is wiring.In else ports.outputs).append(Value.cast(value))
    return ports
