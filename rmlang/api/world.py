"""A world: observations, actions, dynamics and labels."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rmlang.model import world as arrays

if TYPE_CHECKING:
    from rmlang.interop.gym_labels import Labeller
    from rmlang.model.given_labels import GivenLabels
    from rmlang.model.given_matrices import Layout
    from rmlang.viz.rendering import Drawing


class World:
    """The world of a spec, of some arrays or of a Gymnasium environment."""

    def __init__(self, world: arrays.World) -> None:
        self._arrays = world

    @classmethod
    def from_arrays(
        cls,
        p: Any,
        labels: "GivenLabels | None" = None,
        start: Any = 0,
        *,
        on_arrival: "GivenLabels | None" = None,
        label_names: Sequence[str] | None = None,
        actions: Sequence[str] | None = None,
        name: str = "World",
        layout: "Layout | None" = None,
    ) -> "World":
        """A world from its transition probabilities, checked like a spec's.

        `p` is an array [o, a, o'], a SciPy sparse matrix [o·A + a, o'], or a list with one matrix
        [o, o'], dense or sparse, for each action. `layout` is "state_first" or "action_first", and
        says what the first axis is instead. Nested lists of numbers need it if O = A.
        `start` is an observation's index, or a distribution.

        `labels` maps names to Boolean arrays over [o], [o, a] or [o, a, o'], where o is the
        observation acted in. Or it is a function of (o, a, o') that returns the names that hold.
        `on_arrival` maps names to arrays over [o'], or is a function of o'. A function's labels
        are those that it returns on possible steps, unless `label_names` lists them all.

        Observations that the start cannot reach are left out; the rest are named by their index.
        """
        from rmlang.model.from_arrays import world_from_arrays

        built = world_from_arrays(
            p, labels, start,
            on_arrival=on_arrival, label_names=label_names, actions=actions, name=name,
            layout=layout,
        )  # fmt: skip
        return cls(built)

    @classmethod
    def from_gymnasium(cls, env: Any, labels: "Labeller | None" = None) -> "World":
        """The world of a toy-text environment, from its transition table."""
        from rmlang.interop.gym_world import world_from_gymnasium

        return cls(world_from_gymnasium(env, labels))

    @property
    def name(self) -> str:
        return self._arrays.name

    @cached_property
    def observations(self) -> tuple[str, ...]:
        """The name of each observation in order, such as `x=3, key=true`."""
        return tuple(map(self._arrays.observation_name, range(self._arrays.observation_count)))

    @property
    def actions(self) -> tuple[str, ...]:
        return self._arrays.actions

    @property
    def labels(self) -> tuple[str, ...]:
        return self._arrays.labels

    def draw(self) -> "Drawing":
        from rmlang.viz.drawing import draw_world

        return draw_world(self._arrays)

    def _repr_svg_(self) -> str | None:
        from rmlang.viz.drawing import preview

        return preview(self.draw)

    def __repr__(self) -> str:
        world = self._arrays
        sizes = f"{world.observation_count:,} observations, {len(world.actions):,} actions"
        return f"<World {world.name}: {sizes}, {len(world.labels):,} labels>"
