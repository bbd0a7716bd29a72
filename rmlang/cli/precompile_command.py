"""`rmlang precompile`"""

import warnings
from importlib.util import find_spec

import click

from rmlang.diagnostics import error
from rmlang.files import cache_folder


@click.command("precompile")
def command() -> None:
    """Compile all of rmlang's kernels into its cache, so that no later command waits for one."""
    from rmlang.jit import compile_every_kernel

    folder = cache_folder("kernels")
    if folder is None:
        hint = "set RMLANG_CACHE to a folder that you can write to"
        raise error("unwritable", "rmlang has no cache folder to keep kernels in", hint=hint)
    compile_every_kernel()
    with warnings.catch_warnings(action="ignore"):
        _use_every_kernel()
    click.echo(f"The kernels are in {folder.parent}", err=True)


def _use_every_kernel() -> None:
    """Does small work with every kernel, since each is compiled for the types of a real call."""
    import numpy as np

    import rmlang
    from rmlang.learners.catalogue import BUILT_IN

    for evaluate in (False, True):
        rmlang.learn("riverswim", list(BUILT_IN), steps=1, runs=1, evaluate=evaluate)

    # Large models are solved in other ways than small ones, and densely linked ones in others yet.
    rmlang.load("riverswim", {"N": 150}).compile().diameters()
    rmlang.load("riverswim", {"N": 10_000}, objective="discounted 0.9").compile().summary()
    rows = np.random.default_rng(0).random((2, 1500, 1500)) ** 2000
    tangle = rmlang.Model.from_arrays(list(rows / rows.sum(axis=2, keepdims=True)), rows[0, 0])
    tangle.summary(diameters=False)
    for objective in ("average", "total", "discounted 0.9"):
        for spec in rmlang.load("taxi"), rmlang.load("office", {"slip": 0.1}):
            model = spec.compile(objective=objective)
            model.evaluate(model.policy)

    if find_spec("gymnasium"):
        import gymnasium

        import rmlang.gym

        copies = gymnasium.make_vec("rmlang/Spec-v0", 2, spec="riverswim")
        copies.reset()
        copies.step(copies.action_space.sample())
