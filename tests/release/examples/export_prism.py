"""Export RiverSwim, and have Storm (`pip install stormpy`) confirm its optimal gain."""

from pathlib import Path

import stormpy

import rmlang

model = rmlang.load("riverswim", {"N": 10}).compile()
Path("riverswim.prism").write_text(model.to_prism(), encoding="utf-8")

program = stormpy.parse_prism_program("riverswim.prism")
(long_run_average,) = stormpy.parse_properties("Rmax=? [ LRA ]", program)
mdp = stormpy.build_model(program)
gain = stormpy.model_checking(mdp, long_run_average).get_value(mdp.initial_states[0])
print(f"rmlang: {model.gain:.6f}\nStorm:  {gain:.6f}")
