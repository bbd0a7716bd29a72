"""Specs of any size, as text for `rmlang.loads`. Random ones depend only on their arguments."""

import numpy as np

ROOMS_SLIP = """\
  on any {
    0.7: move(action)
    0.1: move(clockwise(action))
    0.1: move(counterclockwise(action))
    else: stay
  }"""


def patrol(labels: list[str]) -> str:
    """A machine that pays 1 for each round of the labels in order."""
    count = len(labels)
    edges = [f"  q[{i}] -> q[{(i + 1) % count}] on {label}" for i, label in enumerate(labels)]
    return "\n".join(["machine Patrol {", f"  states q[0..{count - 1}]", *edges]) + " reward 1\n}\n"


def room_side(product_states: int) -> int:
    """The side of a room with which `four_rooms` has about that many product states."""
    return max(2, round(((product_states / 4 - 4) / 4) ** 0.5))


def four_rooms(side: int) -> str:
    """Four square rooms with a door in each wall: 4·side² + 4 observations, 4 machine states."""
    size, middle = 2 * side + 3, side + 1
    cells = np.full((size, size), ".")
    cells[[0, middle, -1], :] = cells[:, [0, middle, -1]] = "#"
    for door in (1 + side // 2, middle + 1 + side // 2):
        cells[door, middle] = cells[middle, door] = "."
    cells[1, 1], cells[1, -2], cells[-2, -2], cells[-2, 1] = "ABCD"
    lines = ["world FourRooms {", '  grid """', *("    " + "".join(row) for row in cells), '  """']
    lines += ["  actions up, right, down, left", '  start cell == "A"', ROOMS_SLIP]
    lines += [f'  label {name} = cell == "{name.upper()}"' for name in "abcd"]
    return "\n".join([*lines, "}", patrol(list("abcd"))])


def four_rooms_prism(side: int) -> str:
    """The same model as `four_rooms`, written compactly in the language that Storm reads."""
    ways = {"up": ("row", -1), "right": ("col", 1), "down": ("row", 1), "left": ("col", -1)}
    last, middle, door = 2 * side + 1, side + 1, 1 + side // 2
    lines, steps = ["mdp"], {}
    for way, (along, change) in ways.items():
        across = "col" if along == "row" else "row"
        edge = f"{along}={last if change > 0 else 1} | {across}={middle}"
        wall = f"{along}={middle - change} & {across}!={door} & {across}!={middle + door}"
        lines.append(f"formula blocked_{way} = {edge} | {wall};")
        steps[way] = f"({along}'=blocked_{way} ? {along} : {along}{change:+})"
    corners = [(1, 1), (1, last), (last, last), (last, 1)]
    stops = " | ".join(f"q={q} & row={r} & col={c}" for q, (r, c) in enumerate(corners))
    lines += [f"formula arrived = {stops};", "module world"]
    lines += [f"  {name} : [1..{last}] init 1;" for name in ("row", "col")]
    order = list(ways)
    for i, way in enumerate(order):
        slips = f"0.1 : {steps[order[(i + 1) % 4]]} + 0.1 : {steps[order[i - 1]]}"
        lines.append(f"  [{way}] true -> 0.7 : {steps[way]} + {slips} + 0.1 : true;")
    lines += ["endmodule", "module patrol", "  q : [0..3] init 0;"]
    lines += [f"  [{way}] true -> (q'=arrived ? mod(q+1, 4) : q);" for way in ways]
    lines += ["endmodule", 'rewards "reward"', f"  q=3 & row={last} & col=1 : 1;", "endrewards"]
    return "\n".join([*lines, ""])


def random_probabilities(
    observations: int, actions: int, support: int | None, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The successors and their probabilities, each [O, A, support]. None makes them dense.

    The first action can always lead to the next observation, so the world communicates.
    """
    rng = np.random.default_rng(seed)
    support = min(support or observations, observations)
    successors = np.empty((observations, actions, support), np.int64)
    for o, a in np.ndindex(observations, actions):
        successors[o, a] = rng.choice(observations, support, replace=False)
        if a == 0 and (o + 1) % observations not in successors[o, a]:
            successors[o, a, 0] = (o + 1) % observations
    return successors, rng.dirichlet(np.ones(support), (observations, actions))


def random_world(
    observations: int, actions: int, support: int | None = 3, *, stops: int = 3, seed: int = 0
) -> str:
    """A rule for each observation and action, and a patrol of evenly spread `stops`."""
    successors, masses = random_probabilities(observations, actions, support, seed)
    lines = ["world Random {", f"  var x: 0..{observations - 1} = 0"]
    lines.append(f"  actions act[0..{actions - 1}]")
    for o, a in np.ndindex(observations, actions):
        weights = [f"{mass!r}" for mass in masses[o, a, :-1].tolist()] + ["else"]
        outcomes = (f"{w}: x' = {x}" for w, x in zip(weights, successors[o, a], strict=True))
        lines.append(f"  on act[{a}] when x == {o} {{ {'; '.join(outcomes)} }}")
    lines += [f"  label stop[{i}] = x == {i * observations // stops}" for i in range(stops)]
    return "\n".join([*lines, "}", patrol([f"stop[{i}]" for i in range(stops)])])


def cube(side: int) -> str:
    """A slippery walk in three dimensions between two far corners: 2·side³ product states."""
    last = side - 1
    moves = [
        f"{axis}' = {to}"
        for axis in "xyz"
        for to in (f"min({axis} + 1, {last})", f"max({axis} - 1, 0)")
    ]
    lines = [
        "world Cube {",
        *(f"  var {axis}: 0..{last} = 0" for axis in "xyz"),
        "  actions go[0..5]",
    ]
    for a, move in enumerate(moves):
        slips = f"0.1: {moves[(a + 2) % 6]}; 0.1: {moves[(a + 5) % 6]}"
        lines.append(f"  on go[{a}] {{ 0.7: {move}; {slips}; else: stay }}")
    lines += [f"  label far = x + y + z == {3 * last}", "  label home = x + y + z == 0"]
    return "\n".join([*lines, "}", patrol(["far", "home"])])


def long_tour(states: int) -> str:
    """A machine that visits places on a ring of 100 in a long, fixed order."""
    return f"""
    world Ring {{
      var x: 0..99 = 0
      actions left, right
      on left {{ 0.8: x' = (x + 99) % 100;  else: stay }}
      on right {{ 0.8: x' = (x + 1) % 100;  else: stay }}
      for i in 0..99 {{ label at[i] = x' == i }}
    }}
    machine Tour {{
      states s[0..{states - 1}]
      for i in 0..{states - 1} {{
        s[i] -> s[(i + 1) % {states}] on at[(37 * i + 11) % 100] reward 1
      }}
    }}"""


# Two lines of two queues each, with one server for each line.
QUEUES = """
world Queues {
  var a: 0..9 = 0;  var b: 0..9 = 0;  var c: 0..9 = 0;  var d: 0..9 = 0
  actions ac, ad, bc, bd
  let from_a = 1 if action in (ac, ad) and a > 0 and b < 9 else 0
  let from_b = 1 if action in (bc, bd) and b > 0 else 0
  let from_c = 1 if action in (ac, bc) and c > 0 and d < 9 else 0
  let from_d = 1 if action in (ad, bd) and d > 0 else 0
  on any {
    0.12: a' = min(a + 1, 9)
    0.12: c' = min(c + 1, 9)
    0.38: a' = a - from_a, b' = b + from_a - from_b
    0.38: c' = c - from_c, d' = d + from_c - from_d
  }
}
machine Cost { states s;  always reward -(a + b + c + d) }
"""
