"""Choosing Q's degree in a continuous action. Q includes the reward, so it must bend as that does."""

import math

import numpy as np

from seqrl_cli.least_squares.bases import Domain
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.trainers.fitted_q.actions import ContinuousActions
from seqrl_cli.trainers.fitted_q.transitions import Transitions

QUADRATIC = 2  # Its best action has a formula, so it stays unless the rewards speak against it.
HIGHER_DEGREES = (4, 6, 8)
MOST_ACTION_TERMS = 15  # Each has a whole model of the state.
MOST_ROWS = 6000  # More would only take time.
ROWS_PER_WEIGHT = 10
WORTHWHILE = 0.005  # The share of the rewards' variance that a higher degree must explain.
CHANCE = 3  # And that gain must be so many standard errors.


def degree_for_rewards(samples: Transitions, usual_actions: Domain) -> int:
    """Regress the reward on the action at each degree, and judge that on rows that were left out."""
    stride = math.ceil(len(samples) / MOST_ROWS)
    states = samples.states[::stride]  # (rows, state size)
    actions = samples.actions[::stride]  # (rows, action size)
    rewards = samples.rewards[::stride]  # (rows,)
    if not np.ptp(rewards):  # Any gain would be rounding error.
        return QUADRATIC

    chosen = QUADRATIC
    for degree in HIGHER_DEGREES:
        action_terms = math.comb(degree + actions.shape[1], degree)
        weights = (1 + states.shape[1]) * action_terms
        if action_terms > MOST_ACTION_TERMS or weights * ROWS_PER_WEIGHT > len(rewards):
            break
        so_far = _squared_errors(_design(states, actions, usual_actions, chosen), rewards)
        tried = _squared_errors(_design(states, actions, usual_actions, degree), rewards)
        gains = so_far - tried  # (rows left out,)
        standard_error = gains.std() / math.sqrt(len(gains))
        if gains.mean() > max(WORTHWHILE * rewards.var(), CHANCE * standard_error):
            chosen = degree
    return chosen


def _design(states: Array, actions: Array, usual_actions: Domain, degree: int) -> Array:
    """Powers of the action, whose coefficients are linear in the state; and the state's own squares."""
    spreads = states.std(axis=0)
    z = (states - states.mean(axis=0)) / np.where(spreads > 0, spreads, 1)  # (rows, state size)
    phi = np.column_stack([np.ones(len(z)), z])  # (rows, state terms)
    powers = ContinuousActions(usual_actions, usual_actions.low, usual_actions.high, degree)
    psi = powers(actions)  # (rows, action terms)
    products = phi[:, :, None] * psi[:, None]  # (rows, state terms, action terms)
    return np.column_stack([products.reshape(len(z), -1), z**2])  # (rows, weights)


def _squared_errors(design: Array, rewards: Array) -> Array:
    """Fit the even rows, and score the odd ones."""
    theta, *_ = np.linalg.lstsq(design[::2], rewards[::2])
    errors = design[1::2] @ theta - rewards[1::2]
    return errors**2
