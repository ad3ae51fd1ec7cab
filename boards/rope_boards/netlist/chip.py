"""What the checks need to know of a family."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from rope_boards.netlist.circuit import Circuit
from rope_boards.netlist.design import Cell, Design

__all__ = ["Model", "RoutedChip"]

type Model = Callable[[Circuit, Cell], None]  # It adds a routed cell to the circuit.


class RoutedChip(ABC):
    """A routed design together with the ``text`` that its bitstream unpacks to."""

    design: Design

    @abstractmethod
    def __init__(self, design: Design, text: str) -> None: ...

    @abstractmethod
    def check_wiring(self) -> None:
        """Raise `CheckFailed` for a fault in a hard block that shows without simulation."""

    @abstractmethod
    def models(self) -> dict[str, Model]:
        """Each kind of cell's model, which raises `CheckFailed` for a setting that it lacks."""

    def circuit(self) -> Circuit:
        circuit, models = Circuit(), self.models()
        for cell in self.design.routed.cells.values():
            if cell.kind not in models:
                raise cell.not_modelled("a type")
            models[cell.kind](circuit, cell)
        return circuit
