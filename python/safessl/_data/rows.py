"""Rows that have been read, in the two forms that the members of a pool take."""

from dataclasses import dataclass
from typing import Any, cast

from numpy.typing import NDArray

from .matrix import Matrix


@dataclass(frozen=True)
class ReadRows:
    matrix: Matrix
    """What `Columns` made of them."""
    numbers: Matrix | None = None
    """X itself, if that is plain numbers and a user's estimator is to get it."""
    names: NDArray[Any] | None = None
    """Of the columns of `numbers`."""

    @property
    def shape(self) -> tuple[int, int]:
        return cast(tuple[int, int], self.matrix.shape)

    @property
    def size(self) -> int:
        return int(self.matrix.size)

    @property
    def for_users(self) -> Matrix:
        """What a user's estimator gets."""
        return self.matrix if self.numbers is None else self.numbers

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> ReadRows:
        if self.numbers is None or self.numbers is self.matrix:
            matrix = self.matrix[rows]
            return ReadRows(matrix, None if self.numbers is None else matrix, self.names)
        return ReadRows(self.matrix[rows], self.numbers[rows], self.names)
