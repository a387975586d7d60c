import numpy as np

from scripts.examples import drone_tasks, line_counting, neural_sorting, own_parts


def test_the_drones_worked_example(capsys):
    drone_tasks.main(["--sizes", "4", "--fleets", "1", "--budget", "50"])
    assert "1->2, 2->1, 3->3, total 24" in capsys.readouterr().out


def test_no_heuristic_beats_the_exact_drone_assignment():
    assert np.isinf(drone_tasks.simulate_fleet(8, seed=0).cost).any()
    results = drone_tasks.compare(8, n_fleets=1, budget=150)
    ranks = {name: (-served, round(total, 9)) for name, (served, total, _) in results.items()}
    assert ranks["Exact"] == min(ranks.values()) < ranks["Random"]


def test_squared_error_gives_the_inputs_the_order_of_the_outputs():
    outputs, inputs = np.random.default_rng(0).random((2, 20, 6))
    expected = np.take_along_axis(np.sort(inputs), outputs.argsort().argsort(), axis=1)
    assert np.array_equal(neural_sorting.snap_to_inputs(outputs, inputs, 2, "munkres"), expected)


def test_the_network_learns_to_sort_pairs(capsys):
    neural_sorting.main(["--lengths", "2", "--iterations", "100"])
    length, r2, accuracy, *_ = map(float, capsys.readouterr().out.splitlines()[-1].strip("|").split("|"))
    assert (length, r2 > 0.95, accuracy > 95) == (2, True, True)


def test_objects_are_counted_across_a_line(capsys):
    line_counting.main()
    assert capsys.readouterr().out == "1 up, 2 down\n"


def test_parts_can_be_added_from_outside(capsys):
    own_parts.main()
    assert capsys.readouterr().out == "HOTA 1.0\nPosition -3.0 -4.0\n"
