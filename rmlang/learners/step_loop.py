"""The one loop for learners that act and observe at every step. It runs compiled or not."""

from typing import Any

from rmlang.arrays import Int64s
from rmlang.jit import routine, signed
from rmlang.learners.protocol import Step, as_action
from rmlang.simulation.environment import (
    draw_effect,
    draw_transition,
    step_machine,
)
from rmlang.simulation.randomness import draw_noise
from rmlang.simulation.run import (
    STEPS_DONE,
    STOP,
    Run,
    add_to_return,
    record_checkpoint,
    start_episode,
)


@routine
def take_every_step(learner: Any, run: Run, labels: Any, evaluated: Int64s | None) -> Any:
    """Takes all the steps of a run.

    Returns what `act` gave, if it was no action. `greedy` is asked in `evaluated` states.
    """
    environment, scoring, clock, signals = run.environment, run.scoring, run.clock[0], run.signals
    responses, observations = environment.responses, environment.observations
    start_episode(run)
    machine_state, observation = 0, clock.state
    for checkpoint in run.checkpoints:
        while clock.time < checkpoint:
            action = as_action(learner.act(machine_state, observation))
            if signals[STOP] or not 0 <= action < environment.actions:
                return action
            transition = draw_transition(environment, clock.key, clock.time, observation, action)
            outcome = signed(environment.successor[transition])
            letter = signed(environment.letter[transition])
            effect = draw_effect(responses, clock.key, clock.time, machine_state, letter)
            target, slot = step_machine(responses, effect, observation, action)
            reward = responses.mean[slot]
            if scoring.is_episodic:
                add_to_return(clock, reward, scoring.discount)
            if environment.is_noisy[slot]:
                kinds, sizes = environment.noise_kind, environment.noise_size
                reward += draw_noise(kinds, sizes, clock.key, slot, run.payments[slot])
                run.payments[slot] += 1

            clock.reward += reward - scoring.offset
            clock.gap_regret += scoring.gaps[clock.state, action]
            if evaluated is not None:
                run.visits[clock.state, action] += 1
            signals[STEPS_DONE] = clock.time = clock.time + 1
            finished = target >= environment.machine_states
            truncated = not finished and clock.time == clock.truncation
            if finished or truncated:
                start_episode(run)
                following, arrival = 0, clock.state
            else:
                following, arrival = target, outcome
                clock.state = target * observations + outcome
            step = Step(
                machine_state, observation, action, reward, following, arrival,
                outcome, labels[letter], finished, truncated, target,
            )  # fmt: skip
            learner.observe(step)
            machine_state, observation = following, arrival
        if evaluated is not None:
            for state in evaluated:
                best = learner.greedy(state // observations, state % observations)
                run.policies[clock.checkpoint, state] = as_action(best)
        record_checkpoint(run)
    return None
