"""From Amaranth's statements to `Gates`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

from amaranth import Const, Signal, Value
from amaranth.hdl._ast import Assign, Concat, Operator, Part, Slice, Switch, SwitchValue

from rope_hdl.estimate.gates import HIGH, LOW, Gates, Kind

__all__ = ["Lowering"]

type Bits = list[int]
type Conditions = tuple[tuple[Switch, int], ...]  # Each enclosing switch, and its case's number.


class _Driver(NamedTuple):
    """An assignment to some bits of a signal, which take its value's bits from ``offset`` on."""

    conditions: Conditions
    bits: range
    value: Value
    offset: int


class Lowering:
    """Give it every statement and every signal that is driven from outside, and then `finish`."""

    def __init__(self, gates: Gates) -> None:
        self._gates = gates
        # These go by `id`, since Amaranth's values cannot be hashed. `_kept` keeps the ids in use.
        self._kept: list[object] = []
        self._bits: dict[int, Bits] = {}
        self._cases: dict[int, Bits] = {}
        self._drivers: dict[int, list[_Driver]] = defaultdict(list)
        self._registers: dict[int, Signal] = {}

    def drive(self, target: Value, bits: Sequence[int]) -> None:
        """Make ``bits`` the value of a port, or of what a cell or another block drives."""
        self._kept.append(target)
        for signal, places, offset in _pieces(target):
            known = self._bits.setdefault(id(signal), [LOW] * len(signal))
            known[places.start : places.stop] = bits[offset : offset + len(places)]

    def add(self, domain: str, statements: Iterable[Any], conditions: Conditions = ()) -> None:
        for statement in statements:
            self._kept.append(statement)
            if isinstance(statement, Switch):
                for n, (_, inner, _) in enumerate(statement.cases):
                    self.add(domain, inner, (*conditions, (statement, n)))
            elif isinstance(statement, Assign) and isinstance(statement.lhs, Part):
                self.add(domain, [_for_each_offset(statement.lhs, statement.rhs)], conditions)
            elif isinstance(statement, Assign):
                for signal, bits, offset in _pieces(statement.lhs):
                    driver = _Driver(conditions, bits, statement.rhs, offset)
                    self._drivers[id(signal)].append(driver)
                    if domain != "comb":
                        self._registers[id(signal)] = signal

    def finish(self) -> None:
        """Connect the registers, in the order in which the source assigns them."""
        for key, signal in self._registers.items():
            early, present = key in self._bits, self.bits(signal)
            following = self._assigned(signal, present)
            early |= not set(following).isdisjoint(present) and following != present
            self._bits[key] = [
                self._gates.register(*pair, early=early)
                for pair in zip(present, following, strict=True)
            ]

    def bits(self, value: Value, width: int | None = None) -> Bits:
        """The value's bits, cut or extended to ``width``."""
        if (bits := self._bits.get(id(value))) is None:
            self._kept.append(value)
            bits = self._bits[id(value)] = self._lower(value)
        if width is None or width == len(bits):
            return bits
        if width < len(bits):
            return bits[:width]
        return bits + [bits[-1] if value.shape().signed else LOW] * (width - len(bits))

    def _lower(self, value: Value) -> Bits:
        gates = self._gates
        match value:
            case Const():
                return _constant(value.value, len(value))
            case Signal() if id(value) in self._registers:
                return [gates.node(Kind.REGISTER) for _ in range(len(value))]
            case Signal():
                # Some of its bits may depend on others, and those then read these.
                self._bits[id(value)] = [gates.node() for _ in range(len(value))]
                return self._assigned(value, _constant(value.init, len(value)))
            case Slice():
                return self.bits(value.value)[value.start : value.stop]
            case Concat():
                return [bit for part in value.parts for bit in self.bits(part)]
            case Part():
                bits = self.bits(value.value)
                return self._shifted(bits, self.bits(value.offset), value.stride, value.width, LOW)
            case SwitchValue():
                result = [LOW] * len(value)
                for patterns, option in reversed(value.cases):
                    taken = self._matches(value.test, patterns)
                    pairs = zip(self.bits(option, len(result)), result, strict=True)
                    result = [gates.mux(taken, *pair) for pair in pairs]
                return result
            case Operator() if len(value.operands) == 1:
                return self._unary(value.operator, value.operands[0], len(value))
            case Operator():
                a, b = value.operands
                return self._binary(value.operator, a, b, len(value))
        return [gates.node()]  # A clock or a reset.

    def _assigned(self, signal: Signal, default: Bits) -> Bits:
        bits = list(default)
        for conditions, places, value, offset in self._drivers.get(id(signal), ()):
            taken = self._gates.all(self._case(*condition) for condition in conditions)
            given = self.bits(value, offset + len(places))[offset:]
            for place, bit in zip(places, given, strict=True):
                bits[place] = self._gates.mux(taken, bit, bits[place])
        return bits

    def _case(self, switch: Switch, number: int) -> int:
        """Whether the switch takes that case. An ``Else`` is made the inverse of its ``If``."""
        if id(switch) not in self._cases:
            self._cases[id(switch)], earlier = (taken := []), LOW
            for patterns, *_ in switch.cases:
                matches = self._matches(switch.test, patterns)
                taken.append(self._gates.both(matches, earlier ^ 1))
                earlier = self._gates.either(earlier, matches)
        return self._cases[id(switch)][number]

    def _matches(self, test: Value, patterns: Sequence[str] | None) -> int:
        if patterns is None:
            return HIGH
        bits = self.bits(test)[::-1]
        return self._gates.any(
            self._gates.all(b ^ (p == "0") for b, p in zip(bits, pattern, strict=True) if p != "-")
            for pattern in patterns
        )

    def _unary(self, operator: str, operand: Value, width: int) -> Bits:
        gates, bits = self._gates, self.bits(operand)
        match operator:
            case "~":
                return _inverted(bits)
            case "-":
                return gates.add([LOW] * width, _inverted(self.bits(operand, width)), HIGH)
            case "b" | "r|":
                return [gates.any(bits)]
            case "r&":
                return [gates.all(bits)]
            case "r^":
                return [reduce(gates.differ, bits, LOW)]
        return bits  # A change of sign alone.

    def _binary(self, operator: str, a: Value, b: Value, width: int) -> Bits:
        gates = self._gates
        if operator == ">>":
            bits = self.bits(a, width + 1)
            return self._shifted(bits, self.bits(b), 1, width, bits[-1])
        if operator == "<<":
            return self._shifted(self.bits(a, width)[::-1], self.bits(b), 1, width, LOW)[::-1]
        if operator in ("==", "!=", "<", "<=", ">", ">="):
            width = max(len(a), len(b)) + 1
        x, y = self.bits(a, width), self.bits(b, width)
        match operator:
            case "&" | "|" | "^":
                gate = {"&": gates.both, "|": gates.either, "^": gates.differ}[operator]
                return list(map(gate, x, y, strict=True))
            case "==" | "!=":
                return [gates.any(map(gates.differ, x, y, strict=True)) ^ (operator == "==")]
            case "+":
                return gates.add(x, y, LOW)
            case "-":
                return gates.add(x, _inverted(y), HIGH)
            case "<" | ">=":
                return [gates.add(x, _inverted(y), HIGH)[-1] ^ (operator == ">=")]
            case ">" | "<=":
                return [gates.add(y, _inverted(x), HIGH)[-1] ^ (operator == "<=")]
            case "*":
                gates.pack(x + y)
                return gates.product(x + y, width)
        raise NotImplementedError(f"the estimate has no rule for the operator {operator}")

    def _shifted(self, bits: Bits, amount: Bits, stride: int, width: int, fill: int) -> Bits:
        """The low ``width`` bits after a shift right. The largest step comes first."""
        for n in reversed(range(len(amount))):
            step = stride << n
            bits = [
                self._gates.mux(amount[n], bits[k + step] if k + step < len(bits) else fill, bit)
                for k, bit in enumerate(bits[: width + step - stride])
            ]
        return (bits + [fill] * width)[:width]


def _constant(value: int, width: int) -> Bits:
    return [value >> n & 1 for n in range(width)]


def _inverted(bits: Bits) -> Bits:
    return [bit ^ 1 for bit in bits]


def _for_each_offset(target: Part, value: Value) -> Switch:
    """An assignment to a part that a signal chooses, as a case for each place that it can have."""
    starts = range(0, len(target.value), target.stride)[: 1 << len(target.offset)]
    parts = (target.value[start : start + target.width] for start in starts)
    return Switch(target.offset, [(n, [part.eq(value)], None) for n, part in enumerate(parts)])


def _pieces(target: Value) -> Iterator[tuple[Signal, range, int]]:
    """Each run of a signal's bits in an assignment's target, and where in the target it starts."""
    match target:
        case Signal():
            yield target, range(len(target)), 0
        case Concat():
            start = 0
            for part in target.parts:
                yield from ((signal, bits, start + at) for signal, bits, at in _pieces(part))
                start += len(part)
        case Slice():
            for signal, bits, at in _pieces(target.value):
                if kept := bits[max(target.start - at, 0) : max(target.stop - at, 0)]:
                    yield signal, kept, max(at - target.start, 0)
        case Operator():  # A change of sign.
            yield from _pieces(target.operands[0])
        case _:
            raise NotImplementedError(f"the estimate cannot follow an assignment to {target!r}")
