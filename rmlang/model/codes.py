"""Valuations packed into integers that sort lexicographically."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rmlang import limits
from rmlang.arrays import Int64s
from rmlang.ir.world import Variable


class Coding:
    """Turns valuations into codes, and back.

    A valuation's *code* is a row of 64-bit words, which is most often one word long.
    Variable v adds (value − low[v])·stride[v] to the word number word[v].
    """

    def __init__(self, variables: tuple[Variable, ...]) -> None:
        self.low = [variable.low for variable in variables]
        self.size = [variable.high - variable.low + 1 for variable in variables]
        self.volume = math.prod(self.size)
        self.stride: list[int] = []
        self.word: list[int] = []  # counted from the last, which is -1
        self.words, stride = 1, 1
        for variable, size in zip(variables[::-1], self.size[::-1], strict=True):
            subject = f"the range of `{variable.name}`"
            limits.INTEGER_BITS.require(size.bit_length(), subject, variable.span)
            if (stride * size).bit_length() > limits.INTEGER_BITS.most:
                self.words, stride = self.words + 1, 1
            self.stride.insert(0, stride)
            self.word.insert(0, -self.words)
            stride *= size

    def encode(self, valuations: Int64s) -> Int64s:
        codes = np.zeros((len(valuations), self.words), np.int64)
        for v, column in enumerate(valuations.T):
            codes[:, self.word[v]] += (column - self.low[v]) * self.stride[v]
        return codes

    def decode(self, codes: Int64s) -> Int64s:
        """Valuations whose columns are contiguous."""
        valuations = np.empty((len(codes), len(self.size)), np.int64, order="F")
        for v, column in enumerate(valuations.T):
            leading = codes[:, self.word[v]] // self.stride[v]
            column[:] = leading - leading // self.size[v] * self.size[v] + self.low[v]
        return valuations

    def keys(self, codes: Int64s) -> np.ndarray[Any, Any]:
        """One sortable element for each code."""
        if self.words == 1:
            return codes[:, 0]
        return np.ascontiguousarray(codes, ">i8").view(f"S{8 * self.words}")[:, 0]

    def distinct(self, codes: Int64s) -> Int64s:
        """Each of the codes once, rising."""
        return codes[np.unique(self.keys(codes), return_index=True)[1]]

    def positions(self, codes: Int64s, rising: np.ndarray[Any, Any]) -> Int64s:
        """Where each code is among some rising keys, or -1."""
        keys = self.keys(codes)
        position: Int64s = rising.searchsorted(keys)
        position[rising.take(position, mode="clip") != keys] = -1
        return position

    def finder(self, rising: Int64s) -> Callable[[Int64s], Int64s]:
        """`positions` among these codes, by a table if they lie close together."""
        keys = self.keys(rising)
        if self.words > 1 or keys[-1] - keys[0] > 4 * len(keys):
            return lambda codes: self.positions(codes, keys)
        # The table's two ends stand for all codes before the first and after the last.
        before = keys[0] - 1
        table = np.full(keys[-1] - before + 2, -1)
        table[keys - before] = np.arange(len(keys))
        return lambda codes: table.take(codes[:, 0] - before, mode="clip")
