"""A step of policy iteration: move the values to those of the greedy policy."""

import numpy as np

from rmlang.jit import inlined, routine, signed
from rmlang.planning.agent import Agent
from rmlang.planning.evaluation import Chain, evaluate
from rmlang.planning.knowledge import Knowledge
from rmlang.planning.sorting import greater, sort_roughly
from rmlang.records import Record


@inlined
def evaluate_greedy_policy(agent: Agent) -> bool:
    """Moves the values to the greedy policy's, and says whether that changed them."""
    knowledge, values, chain = agent.knowledge, agent.values, agent.chain
    plan, states, position = values.plan[0], values.states, chain.position
    _order_against_the_flow(agent)
    for index in range(len(states)):
        position[states[index]] = min(index, plan.given)
    position[len(states)] = plan.given

    link = _add_rows(agent)
    restart = chain.equations[plan.given]
    restart.first, restart.scale = link, 1.0
    for i in range(len(knowledge.starts)):
        chain.target[link] = position[knowledge.starts[i]]
        chain.weight[link] = knowledge.start_mass[i]
        link += chain.target[link] < plan.given
    restart.end = link

    tolerance = max(plan.tolerance / 2, plan.least_span / 10 / (plan.sweeps + 1))
    improved = evaluate(chain, plan.given, tolerance, not plan.is_episodic)
    for index in range(plan.given if improved else 0):
        values.value[states[index]] += chain.residual[index]
    return improved


@inlined
def _order_against_the_flow(agent: Agent) -> None:
    """Sorts the states of each layer by falling value. The layers keep their order."""
    values, chain, outcomes = agent.values, agent.chain, len(agent.knowledge.arrival_class)
    states, first = values.states[: values.plan[0].given], 0
    while first < len(states):
        end, lowest = first + 1, states[first] // outcomes * outcomes
        while end < len(states) and lowest <= states[end] < lowest + outcomes:
            end += 1
        sort_roughly(states[first:end], values.value, chain.position, chain.target)
        first = end


@routine
def _add_rows(agent: Agent) -> int:
    """The greedy actions' successors. All the mass on unseen outcomes goes to the best one."""
    knowledge, counts, values, chain = agent.knowledge, agent.counts, agent.values, agent.chain
    plan, actions = values.plan[0], knowledge.actions
    gain = 0.0 if plan.is_episodic else (plan.lowest + plan.highest) / 2
    discount, is_over_sets = min(plan.discount, 1 - 1 / plan.look_ahead), plan.is_over_sets
    link, branches = np.uint32(0), knowledge.chance.shape[2]
    for state in range(knowledge.states):
        index = chain.position[state]
        if index == plan.given:
            continue
        greedy, best = 0, -np.inf  # The best pair is found by masks, as branches would mispredict.
        for other in range(state * actions, state * actions + actions):
            greedy += (other - greedy) & -signed(values.q[np.uint32(other)] > best)
            best = greater(best, values.q[np.uint32(other)])
        pair = knowledge.pairs[np.uint32(greedy)]
        row, places = counts.rows[pair.row], counts.places[pair.layer]

        equation = chain.equations[index]
        equation.first, mass, staying = link, 0.0, 0.0
        for place in range(row.first, row.first + np.uint32(row.width * (not row.is_free))):
            if is_over_sets:
                outcome, weight = counts.cells[places[place].cell].outcome, places[place].weight
            else:
                outcome, weight = counts.cells[place].outcome, counts.cells[place].mass
            staying += _link(knowledge, chain, pair, link, outcome, weight)
            mass += weight
            link = np.uint32(link + branches)
        if mass < 1 - 1e-14:
            outcome = agent.targets.best_outcome[pair.view_id]
            staying += _link(knowledge, chain, pair, link, outcome, 1 - mass)
            link = np.uint32(link + branches)
        chain.holding[index] = 1 / (1 - discount * staying)
        equation.end, equation.scale = link, discount * chain.holding[index]
        chain.residual[index] = values.residual[state] - gain
    return signed(link)


@inlined
def _link(
    knowledge: Knowledge, chain: Chain, pair: Record, link: np.uint32, outcome: int, weight: float
) -> float:
    """Add a link for each outcome of the machine's edge.

    Returns the weight that stays in the pair's state, which the chain leaves out.
    """
    kind, staying = knowledge.arrival_class[outcome], 0.0
    for k in range(knowledge.chance.shape[2]):
        # The restart counts as a state here, one past the last.
        target = min(signed(knowledge.base[pair.view_id, kind, k] + outcome), knowledge.states)
        share = weight * knowledge.chance[pair.view_id, kind, k]
        here = share * (target == pair.state)
        place = np.uint32(link + k)
        chain.target[place], chain.weight[place] = chain.position[np.uint32(target)], share - here
        staying += here
    return staying
