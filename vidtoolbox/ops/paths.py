"""The likeliest sequence of states."""

import numpy as np


def steadiest_path(log_chances: np.ndarray, change_costs: np.ndarray) -> np.ndarray:
    """(steps, paths) states from (steps, paths, states): for each path, the highest sum less the cost of its changes.

    `change_costs` are (from, to). This is Viterbi's algorithm.
    """
    totals, came_from = log_chances[0].astype(np.float64), np.zeros(log_chances.shape, dtype=np.int16)
    for step in range(1, len(log_chances)):
        ways = totals[:, :, None] - change_costs
        came_from[step], totals = ways.argmax(axis=1), ways.max(axis=1) + log_chances[step]
    path, paths = np.tile(totals.argmax(axis=1), (len(log_chances), 1)), np.arange(len(totals))
    for step in range(len(path) - 1, 0, -1):
        path[step - 1] = came_from[step, paths, path[step]]
    return path
