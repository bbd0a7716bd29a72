"""Gymnasium, both ways: a spec as an environment, and a machine on any environment."""

from rmlang.files import needs_extra

with needs_extra("gym"):
    from gymnasium import register

    from rmlang.gym.environment import SpecEnv
    from rmlang.gym.toy_text import compile_env
    from rmlang.gym.vector import SpecVectorEnv
    from rmlang.gym.wrapper import Experience, RewardMachineWrapper
    from rmlang.interop.gym_labels import Transition

__all__ = [
    "Experience",
    "RewardMachineWrapper",
    "SpecEnv",
    "SpecVectorEnv",
    "Transition",
    "compile_env",
]

register("rmlang/Spec-v0", "rmlang.gym:SpecEnv", vector_entry_point="rmlang.gym:SpecVectorEnv")
