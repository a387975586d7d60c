"""Assign simulated drones to federated-learning tasks, exactly and with heuristics.

    pip install -e ".[examples]" && OMP_NUM_THREADS=1 python scripts/examples/drone_tasks.py

Each drone takes at most one task: it flies to a site, trains a model there and uploads it. The cost is 0.4 x
latency + 0.4 x energy + 0.2 x link loss, each on a scale of 0 to 1. A task that needs more energy than the
battery holds is forbidden. There are as many tasks as drones, and the tables show means over several fleets.

The first table is for the least cost. Serving more tasks comes first, so totals compare only where as many
are served. Each search has the same budget of evaluations and is not tuned. The genetic algorithm breeds
permutations. The particle swarm and the annealing (without local search) move real numbers whose ranks are
the tasks. A larger --budget, or moves made for this problem, may narrow their gap to the exact method.

The second is for the most benefit, which is a task's reward less the cost.
`assign(benefit, maximize=True, miss_cost=0)` leaves out the tasks that do not pay.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.algorithms.soo.nonconvex.pso import PSO
from pymoo.core.problem import Problem
from pymoo.operators.crossover.ox import OrderCrossover
from pymoo.operators.mutation.inversion import InversionMutation
from pymoo.operators.sampling.rnd import PermutationRandomSampling
from pymoo.optimize import minimize
from scipy.optimize import dual_annealing

from mot_assoc import assign
from mot_assoc.arrays import Floats, Ints

WORKED_EXAMPLE = [[12, 8, 15], [9, 13, 10], [14, 11, 7]]
LATENCY_WEIGHT, ENERGY_WEIGHT, LOSS_WEIGHT = 0.4, 0.4, 0.2
AREA_SIDE = 2000.0  # m
SPEED = 15.0  # m/s
FLIGHT_POWER, COMPUTE_POWER, RADIO_POWER = 150.0, 30.0, 5.0  # W
LINK_RANGE = 1500.0  # m at which a link loses 63% of its packets
POPULATION = 50


@dataclass(frozen=True)
class Fleet:
    """One row per drone, and one column per task."""

    cost: Floats  # from 0 to 1, or inf if the battery would not last
    benefit: Floats  # the task's reward less the cost, or -inf


def simulate_fleet(size: int, seed: int) -> Fleet:
    """A drone flies to a task's site, trains a model there, and uploads it to its own base."""
    rng = np.random.default_rng([size, seed])
    bases, sites = rng.uniform(0, AREA_SIDE, (2, size, 2))
    distance = np.linalg.norm(bases[:, None] - sites, axis=2)
    loss = 1 - np.exp(-((distance / LINK_RANGE) ** 2))
    flying = distance / SPEED
    training = rng.uniform(200, 1000, size) / rng.uniform(5, 20, (size, 1))  # GFLOP over GFLOP/s
    uploading = rng.uniform(40, 200, size) / (rng.uniform(10, 40, (size, 1)) * (1 - loss))  # Mbit over Mbit/s
    latency = flying + training + uploading
    energy = 2 * FLIGHT_POWER * flying + COMPUTE_POWER * training + RADIO_POWER * uploading
    cost = LATENCY_WEIGHT * latency / latency.max() + ENERGY_WEIGHT * energy / energy.max()
    cost += LOSS_WEIGHT * loss
    battery = rng.uniform(15e3, 50e3, (size, 1))  # J
    cost[energy > battery] = np.inf
    return Fleet(cost, rng.uniform(0.1, 0.8, size) - cost)


class Search(Problem):
    """Each drone's task is a permutation, or the ranks of real numbers for methods that need those."""

    def __init__(self, cost: Floats, ranked: bool) -> None:
        super().__init__(n_var=len(cost), xl=0, xu=1 if ranked else len(cost) - 1)
        self.penalised = np.minimum(cost, len(cost))  # one more task served outweighs any saving
        self.ranked = ranked

    def tasks(self, solutions: Floats) -> Ints:
        return solutions.argsort() if self.ranked else solutions.astype(int)

    def totals(self, solutions: Floats) -> Floats:
        return self.penalised[np.arange(self.n_var), self.tasks(solutions)].sum(axis=-1)

    def _evaluate(self, solutions: Floats, out: dict[str, Floats], *_: object, **__: object) -> None:
        out["F"] = self.totals(solutions)


def by_assign(cost: Floats, seed: int, budget: int, method: str) -> Floats:
    """Like every method below, it returns the costs of the pairs that it chose."""
    matching = assign(cost, method=method)
    return cost[matching.rows, matching.cols]


def by_chance(cost: Floats, seed: int, budget: int) -> Floats:
    return cost[np.arange(len(cost)), np.random.default_rng(seed).permutation(len(cost))]


def by_evolution(cost: Floats, seed: int, budget: int) -> Floats:
    genetic = GA(
        POPULATION, PermutationRandomSampling(), crossover=OrderCrossover(), mutation=InversionMutation()
    )
    search = Search(cost, ranked=False)
    best = minimize(search, genetic, ("n_eval", budget), seed=seed).X
    return cost[np.arange(len(cost)), search.tasks(best)]


def by_swarm(cost: Floats, seed: int, budget: int) -> Floats:
    search = Search(cost, ranked=True)
    best = minimize(search, PSO(POPULATION), ("n_eval", budget), seed=seed).X
    return cost[np.arange(len(cost)), search.tasks(best)]


def by_annealing(cost: Floats, seed: int, budget: int) -> Floats:
    search = Search(cost, ranked=True)
    bounds = [(0, 1)] * len(cost)
    best = dual_annealing(search.totals, bounds, maxfun=budget, no_local_search=True, rng=seed).x
    return cost[np.arange(len(cost)), search.tasks(best)]


METHODS: dict[str, Callable[[Floats, int, int], Floats]] = {
    "Exact": partial(by_assign, method="auto"),
    "Greedy": partial(by_assign, method="greedy"),
    "Random": by_chance,
    "Genetic algorithm": by_evolution,
    "Particle swarm": by_swarm,
    "Simulated annealing": by_annealing,
}


def compare(size: int, n_fleets: int, budget: int) -> dict[str, tuple[float, float, float]]:
    """For each method, the mean over fleets of the tasks served, their total cost, and the seconds taken."""
    means = {}
    for name, method in METHODS.items():
        runs = []
        for seed in range(n_fleets):
            cost, start = simulate_fleet(size, seed).cost, time.perf_counter()
            costs = method(cost, seed, budget)
            seconds = time.perf_counter() - start
            served = costs[np.isfinite(costs)]
            runs.append((len(served), served.sum(), seconds))
        means[name] = tuple(np.mean(runs, axis=0))
    return means


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 30, 100], help="drones, and tasks")
    parser.add_argument("--fleets", type=int, default=5, help="fleets of each size")
    parser.add_argument("--budget", type=int, default=5000, help="evaluations for each search")
    options = parser.parse_args(arguments)

    matching = assign(WORKED_EXAMPLE)  # this also keeps compiling out of the times below
    pairs = ", ".join(f"{row + 1}->{col + 1}" for row, col in zip(matching.rows, matching.cols, strict=True))
    print(f"Worked example: {pairs}, total {matching.total:g}\n")

    print("| Simulated drones | Method | Tasks served | Total cost | Cost per task | Time (ms) |")
    print("|---|---|---|---|---|---|")
    for size in options.sizes:
        for name, (served, total, seconds) in compare(size, options.fleets, options.budget).items():
            figures = f"{served:.1f} | {total:.2f} | {total / served:.3f} | {1000 * seconds:,.2f}"
            print(f"| {size} | {name} | {figures} |")

    print("\n| Simulated drones | Method | Tasks served | Total benefit |\n|---|---|---|---|")
    for size in options.sizes:
        benefits = [simulate_fleet(size, seed).benefit for seed in range(options.fleets)]
        for name, method in (("Exact", "auto"), ("Greedy", "greedy")):
            matchings = [assign(each, maximize=True, miss_cost=0, method=method) for each in benefits]
            served, total = np.mean([(len(each), each.total) for each in matchings], axis=0)
            print(f"| {size} | {name} | {served:.1f} | {total:.2f} |")


if __name__ == "__main__":
    main()
