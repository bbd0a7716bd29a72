"""The views of a spec."""

from collections.abc import Callable

from rmlang.arrays import Int64s
from rmlang.diagnostics import RmlangError, did_you_mean, error
from rmlang.model.task import Task
from rmlang.model.world import World
from rmlang.viz.machine_graph import machine_graph
from rmlang.viz.panels import Where, policy_panels, product_maps, world_map
from rmlang.viz.rendering import Drawing
from rmlang.viz.world_graphs import product_graph, world_graph

_VIEWS = ("machine", "unfolded", "world", "product", "policy")


def draw_world(world: World) -> Drawing:
    """A map of a grid world, or a graph of any other."""
    return world_map(world, world.grid) if world.grid else world_graph(world)


def draw_task(task: Task, view: str, policy: Callable[[], Int64s], where: Where) -> Drawing:
    """One view of a task. `policy()` gives each product state's action, if the view needs it."""
    if view not in _VIEWS:
        hint = did_you_mean(str(view), _VIEWS) or f"the views are {', '.join(_VIEWS)}"
        raise error("no-such-view", f"there is no view `{view}`", hint=hint)
    if view == "policy":
        return policy_panels(task, policy(), where)
    if view == "product" and task.world.grid:
        return product_maps(task, task.world.grid, where)
    if where:
        hint = "the policy view has panels, and so does the product view of a grid"
        raise error("no-such-panel", f"this {view} view has no panels to choose from", hint=hint)
    if view == "product":
        return product_graph(task)
    if view == "world":
        return draw_world(task.world)
    return machine_graph(task.machine, unfolded=view == "unfolded")


def preview(draw: Callable[[], Drawing]) -> str | None:
    """The SVG for a notebook, or None if it would be too large to read."""
    try:
        return draw().svg()
    except RmlangError:
        return None
