"""Short ways to build specs, and to read what was built."""

import numpy as np
import pytest

import rmlang
from rmlang.jit import Kernel
from rmlang.model import explore
from rmlang.model.compose import build_task


def world_of(body):
    return rmlang.loads(f"world W {{\n{body}\n}}").world._arrays


def task_of(text):
    spec = rmlang.loads(text)
    return build_task(spec.world._arrays, spec._ir.machine)


def refusal(build, *arguments, **options):
    """The diagnostics that a call raises."""
    with pytest.raises(rmlang.RmlangError) as caught:
        build(*arguments, **options)
    return caught.value.diagnostics


def dense_p(world):
    count, width = world.observation_count, len(world.actions)
    p = np.zeros((count * width, count))
    p[np.repeat(np.arange(count * width), np.diff(world.row_start)), world.successor] = (
        world.probability
    )
    return p.reshape(count, width, count)


def labels_everywhere(world):
    """[O, A, O, labels]"""
    table = world.label_everywhere()
    return table.letters[table.letter[table.source_class[:, :, None], table.arrival_class]]


def search_by(monkeypatch, way):
    """Make small worlds take one of the ways to their candidates. That by guesses is compiled."""
    if way != "box":
        monkeypatch.setattr(explore._Explorer, "_box_is_affordable", lambda self: False)
    if way == "guesses":
        monkeypatch.setattr(Kernel, "sized", lambda kernel, work: kernel)
    if way == "frontiers":
        monkeypatch.setattr(explore, "_COST_OF_A_ROUND", 0)
        monkeypatch.setattr(explore, "_COST_OF_A_STATEMENT", 0)
