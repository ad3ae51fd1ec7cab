"""How a network of RAM banks takes each element to its seat, and back. `slots` has the terms."""

from dataclasses import dataclass

import numpy as np

from rope_hdl.arrays import Ints

__all__ = ["Routes", "gather_routes", "scatter_routes"]


@dataclass(frozen=True)
class Routes:
    """A permutation as crossbar, RAM banks, crossbar. Every array is ``[beats, 2 × lanes]``."""

    write_select: Ints  # By bank: the input element that it stores,
    write_address: Ints  # and where.
    read_address: Ints  # By bank.
    read_select: Ints  # By output element: its bank.


def gather_routes(reads: Ints) -> Routes:
    """From natural order to seats."""
    bank, by_bank, by_element = _assign(reads)
    beat, width = _beats(reads), reads.shape[1]
    element = np.argsort(by_element, axis=1)
    return Routes(element, beat, np.take_along_axis(reads, by_bank, axis=1) // width, bank)


def scatter_routes(writes: Ints) -> tuple[Routes, Routes]:
    """From seats to natural order; and routes with the same read side that move nothing."""
    _, by_bank, by_element = _assign(writes)
    beat, width = _beats(writes), writes.shape[1]
    address = np.take_along_axis(writes, by_bank, axis=1) // width
    return (
        Routes(by_bank, address, beat, by_element),
        Routes(np.argsort(by_element, axis=1), beat, beat, by_element),
    )


def _beats(seats: Ints) -> Ints:
    """Each seat's beat."""
    return np.arange(seats.size).reshape(seats.shape) // seats.shape[1]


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

    by_seat, by_element = np.reshape(bank, (beats, width)), np.empty(len(flat), np.int64)
    by_element[flat] = bank
    return by_seat, np.argsort(by_seat, axis=1), by_element.reshape(beats, width)
