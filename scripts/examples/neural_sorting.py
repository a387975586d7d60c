"""A small network learns to sort simulated vectors, and assignment turns its outputs back into the inputs."""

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
