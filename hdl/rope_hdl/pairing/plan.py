"""Where each element goes: the order of the pairs, and the RAM banks that get them there.

A *slot* is one lane in one beat, and a *seat* is one of a slot's two elements. Slot ``p`` takes
the pair of element ``2p`` or ``2p + 1``, so half the elements never change beat. In the second
half of a span, that element is its pair's *second* one. The pair is left that way round, and its
sine is negated instead: the same sums, and one rank of multiplexers fewer on each side.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rope_hdl.spec.rope import RopeSpec

__all__ = ["Routes", "Slots", "gather_routes", "scatter_routes", "slots"]

Ints = NDArray[np.int64]

_COLUMN_LANES = (4, 3, 2)  # The most that one set of control signals serves at full speed, first.


@dataclass(frozen=True)
class Slots:
    pair: Ints  # [beats, lanes]: the slot's pair, or -1 where it copies.
    flipped: Ints  # [beats, lanes]: 1 where the pair sits the other way round.
    reads: Ints  # [beats, 2 × lanes]: the element that each seat takes,
    writes: Ints  # and the element that it becomes.

    @property
    def lanes(self) -> int:
        return self.pair.shape[1]

    def columns(self) -> list["Slots"]:
        """Groups of a few lanes that each shuffle their own elements alike, or else all lanes.

        Each group's elements are numbered as if it were a narrow core of its own.
        """
        beat, seat = np.divmod([self.reads, self.writes], 2 * self.lanes)
        for lanes in _COLUMN_LANES if self.lanes > _COLUMN_LANES[0] else ():
            count, width = self.lanes // lanes, 2 * lanes
            if self.lanes % lanes or (seat // width != np.arange(2 * self.lanes) // width).any():
                continue
            own = np.split(beat * width + seat % width, count, axis=2)
            if all(np.array_equal(part, own[0]) for part in own):
                parts = zip(
                    np.hsplit(self.pair, count), np.hsplit(self.flipped, count), strict=True
                )
                return [Slots(pair, flipped, *own[0]) for pair, flipped in parts]
        return [self]

    @property
    def row(self) -> slice:
        """The beats that need coefficients."""
        (beats,) = np.nonzero((self.pair >= 0).any(axis=1))
        return slice(int(beats[0]), int(beats[-1]) + 1)


@dataclass(frozen=True)
class Routes:
    """A permutation as crossbar, RAM banks, crossbar. Every array is ``[beats, 2 × lanes]``."""

    write_select: Ints  # By bank: the input element that it stores,
    write_address: Ints  # and where.
    read_address: Ints  # By bank.
    read_select: Ints  # By output element: its bank.


def slots(spec: RopeSpec, lanes: int) -> Slots:
    pair, flipped = np.full(spec.head_dim // 2, -1), np.zeros(spec.head_dim // 2, np.int64)
    reads, writes = (np.arange(spec.head_dim).reshape(-1, 2) for _ in range(2))
    for number, (source, target) in enumerate(zip(spec.pair_in, spec.pair_out, strict=True)):
        flip = int((source[0] - spec.rotary_offset) % (2 * spec.pairs // spec.blocks) % 2)
        slot, order = source[flip] // 2, [flip, 1 - flip]
        pair[slot], flipped[slot] = number, flip
        reads[slot], writes[slot] = source[order], target[order]
    beats = spec.head_dim // (2 * lanes)
    return Slots(*(array.reshape(beats, -1) for array in (pair, flipped, reads, writes)))


def gather_routes(reads: Ints) -> Routes:
    """From natural order to seats."""
    bank, by_bank, by_element = _assign(reads)
    beat, width = np.indices(reads.shape)[0], reads.shape[1]
    element = np.argsort(by_element, axis=1)
    return Routes(element, beat, np.take_along_axis(reads, by_bank, axis=1) // width, bank)


def scatter_routes(writes: Ints) -> tuple[Routes, Routes]:
    """From seats to natural order; and routes with the same read side that move nothing."""
    _, by_bank, by_element = _assign(writes)
    beat, width = np.indices(writes.shape)[0], writes.shape[1]
    address = np.take_along_axis(writes, by_bank, axis=1) // width
    return (
        Routes(by_bank, address, beat, by_element),
        Routes(np.argsort(by_element, axis=1), beat, beat, by_element),
    )


def _assign(elements: Ints) -> tuple[Ints, Ints, Ints]:
    """Give each seat a bank, so that no beat on either side meets a bank twice.

    Returns each seat's bank, each bank's seat, and each element's bank, all by beat. This is edge
    colouring of a regular bipartite graph, which always succeeds (König's theorem). A seat gets
    the bank of its own number where it can, which needs no multiplexer; otherwise the bank that
    adds the fewest multiplexer inputs.
    """
    beats, width = elements.shape
    flat = elements.ravel().tolist()
    ends = [(seat // width, beats + element // width) for seat, element in enumerate(flat)]
    taken: list[dict[int, int]] = [{} for _ in range(2 * beats)]  # Seats by beat and bank.
    bank = [0] * len(flat)
    wires: set[tuple[int, int]] = set()

    def wires_for(seat: int, to: int) -> set[tuple[int, int]]:
        return {(seat % width, to), (width + flat[seat] % width, to)}

    def place(seat: int, to: int) -> None:
        bank[seat] = to
        wires.update(wires_for(seat, to))
        for end in ends[seat]:
            taken[end][to] = seat

    def exchange(beat: int, one: int, other: int) -> None:
        """Free bank ``one`` at ``beat``, by swapping two banks along their alternating path."""
        path, colour = [], one
        while colour in taken[beat]:
            path.append(taken[beat][colour])
            beat, colour = sum(ends[path[-1]]) - beat, one + other - colour
        for seat in path:
            for end in ends[seat]:
                del taken[end][bank[seat]]
        for seat in path:
            place(seat, one + other - bank[seat])

    for seat in sorted(range(len(flat)), key=lambda seat: flat[seat] // 2 != seat // 2):
        near, far = ([n for n in range(width) if n not in taken[end]] for end in ends[seat])

        def cost(to: int, seat: int = seat) -> tuple[bool, int, bool]:
            return to != seat % width, len(wires_for(seat, to) - wires), to != seat % width ^ 1

        choice = min([n for n in near if n in far] or near, key=cost)
        if choice not in far:
            exchange(ends[seat][1], choice, far[0])
        place(seat, choice)

    by_seat, by_element = np.array(bank), np.empty(len(flat), np.int64)
    by_element[flat] = by_seat
    by_seat = by_seat.reshape(beats, width)
    return by_seat, np.argsort(by_seat, axis=1), by_element.reshape(beats, width)
