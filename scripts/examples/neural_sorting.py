"""A small network learns to sort simulated vectors, and assignment turns its outputs back into the inputs.

    pip install -e ".[examples]" && OMP_NUM_THREADS=1 python scripts/examples/neural_sorting.py

The vectors hold n random integers from 1 to 1,000, scaled to 0..1. The network has one hidden layer of about
sqrt(2n) + 10 tanh units. Its outputs are only near the inputs, so a matching replaces each output by an input
of its own. "Hungarian" and "greedy" match by absolute error, and "squared" is the Hungarian method on squared
error. R2 is the network's, before matching. Accuracy (places that hold the right value) and MSE are after it.

Absolute error has many tied optima: two outputs that lie below two inputs cost the same either way round. So
the Hungarian column depends on how ties break. Squared error always gives the inputs the order of the
outputs, so it is right whenever the outputs ascend, which takes little of the network.

The experiment follows Wang Xiaochun, "Research on Simulation on Sorting Algorithm Based on BP Neural
Network". Its accuracies in percent, quoted second-hand, and this script's with scikit-learn 1.9.1, are:

    n                    2       4      10      40
    Hungarian, paper   100   95.37   75.70   35.16
    Hungarian, here    100   97.00   80.50   41.15
    Greedy, paper      100   78.63   44.85   16.01
    Greedy, here       100   94.50   50.20   22.54
"""

import argparse
import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from mot_assoc import assign_batch
from mot_assoc.arrays import Floats

LENGTHS = [2, 4, 6, 8, 10, 12, 15, 20, 30, 40]
LARGEST = 1000
N_TRAIN, N_TEST = 2000, 200
# The power of the error that each matching minimises, and its method.
MATCHINGS = {"Hungarian": (1, "munkres"), "greedy": (1, "greedy"), "squared": (2, "munkres")}


@dataclass(frozen=True)
class Outcome:
    """Scores on the test vectors, with one accuracy and one MSE for each matching."""

    r2: float
    accuracy: dict[str, float]
    mse: dict[str, float]


def snap_to_inputs(outputs: Floats, inputs: Floats, power: int, method: str) -> Floats:
    """Replace each output by an input of the same vector, using every input once."""
    errors = np.abs(outputs[:, :, None] - inputs[:, None, :]) ** power
    chosen = np.array([matching.cols for matching in assign_batch(errors, method=method)])
    return np.take_along_axis(inputs, chosen, axis=1)


def experiment(length: int, seed: int, iterations: int) -> Outcome:
    integers = np.random.default_rng([length, seed]).integers(1, LARGEST + 1, (N_TRAIN + N_TEST, length))
    train, test = np.split((integers - 1) / (LARGEST - 1), [N_TRAIN])
    hidden_units = round(np.sqrt(2 * length)) + 10
    network = MLPRegressor(
        hidden_layer_sizes=(hidden_units,),
        activation="tanh",
        solver="lbfgs",
        max_iter=iterations,
        tol=1e-7,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the budget is deliberate
        network.fit(train, np.sort(train))
    outputs, truth = network.predict(test), np.sort(test)
    answers = {name: snap_to_inputs(outputs, test, *how) for name, how in MATCHINGS.items()}
    return Outcome(
        network.score(test, truth),
        {name: float(np.mean(answer == truth)) for name, answer in answers.items()},
        {name: float(np.mean((answer - truth) ** 2)) for name, answer in answers.items()},
    )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lengths", type=int, nargs="+", default=LENGTHS, help="integers in a vector")
    parser.add_argument("--iterations", type=int, default=1000, help="of L-BFGS")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)

    header = ["n", "R2", *(f"{score}, {name}" for score in ("Accuracy (%)", "MSE") for name in MATCHINGS)]
    print("|", " | ".join(header), "|")
    print("|---" * len(header) + "|")
    for length in options.lengths:
        outcome = experiment(length, options.seed, options.iterations)
        accuracies = [f"{100 * share:.2f}" for share in outcome.accuracy.values()]
        errors = [f"{mse:.1e}" for mse in outcome.mse.values()]
        print("|", " | ".join([str(length), f"{outcome.r2:.4f}", *accuracies, *errors]), "|")


if __name__ == "__main__":
    main()
