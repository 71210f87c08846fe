"""Two small environments whose best policies are known, and the exact solutions of such tasks."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from seqrl_cli.numerics.arrays import Array

Solution = Callable[[Array], tuple[Array, Array]]
"""From rows of observations to their optimal values and actions."""


class Regulator(gymnasium.Env[Array, Array]):
    """x' = Ax + Bu + noise, for a reward of -(xᵀQx + uᵀRu). By default, a mass on a line."""

    def __init__(
        self,
        A: Any = ((1, 0.2), (0, 1)),
        B: Any = ((0.02,), (0.2,)),
        Q: Any = None,
        R: Any = None,
        noise: float = 0.0,
    ) -> None:
        self.noise = float(noise)
        self.A = np.atleast_2d(A).astype(float)  # (states, states)
        self.B = np.array(B, float)  # (states, actions)
        if self.B.ndim != 2:
            self.B = self.B.reshape(len(self.A), -1)
        states, actions = self.B.shape
        self.Q = _cost(Q, states)  # (states, states)
        self.R = _cost(R, actions)  # (actions, actions)
        if (
            self.A.shape != (states, states)
            or self.Q.shape != self.A.shape
            or self.R.shape != (actions, actions)
        ):
            raise ValueError("A and Q should be n × n, B n × m, and R m × m")
        self.observation_space = spaces.Box(-np.inf, np.inf, (states,), np.float64)
        # Any finite bound would bind somewhere, and the value would no longer be quadratic.
        self.action_space = spaces.Box(-np.inf, np.inf, (actions,), np.float64)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1, len(self.A))
        return self.x, {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        x = self.x
        u = np.asarray(action, float)
        self.x = self.A @ x + self.B @ u + self.noise * self.np_random.standard_normal(len(x))
        return self.x, -float(x @ self.Q @ x + u @ self.R @ u), False, False, {}

    def solution(self, gamma: float) -> Solution:
        """V = -xᵀPx less the cost of the noise, and u = -Kx, from the discounted Riccati equation."""
        from scipy.linalg import solve_discrete_are

        a, b = np.sqrt(gamma) * self.A, np.sqrt(gamma) * self.B
        p = solve_discrete_are(a, b, self.Q, self.R)
        gain = np.linalg.solve(self.R + b.T @ p @ b, b.T @ p @ a)
        noise_cost = self.noise**2 * np.trace(p) * gamma / max(1 - gamma, 1e-12)

        def values_and_actions(x: Array) -> tuple[Array, Array]:
            costs = ((x @ p) * x).sum(axis=1)  # xᵀPx: (rows,)
            return -costs - noise_cost, -x @ gain.T

        return values_and_actions


def _cost(given: Any, size: int) -> Array:
    given = 1.0 if given is None else given
    return given * np.eye(size) if np.ndim(given) < 2 else np.array(given, float)


class ChainWalk(gymnasium.Env[Any, Any]):
    """States 1 to n in a row. Action 0 goes left and 1 right, but may slip the other way.

    A step from a rewarding state earns 1 (Lagoudakis and Parr 2003).
    """

    def __init__(
        self, states: int = 20, rewarding: Sequence[int] | None = None, success: float = 0.9
    ) -> None:
        if not (2 <= states <= 100_000 and 0 <= success <= 1):
            raise ValueError("states should be from 2 to 100,000, and success from 0 to 1")
        self.observation_space = spaces.Discrete(states, start=1)
        self.action_space = spaces.Discrete(2)
        rewarding = rewarding or (1, states)
        if not all(1 <= state <= states for state in rewarding):
            raise ValueError(f"rewarding should list states from 1 to {states}")
        self.P = {  # The same form as the tables of gymnasium's toy-text environments.
            state: {
                action: [
                    (chance, min(max(state + move, 1), states), float(state in rewarding), False)
                    for chance, move in ((success, 2 * action - 1), (1 - success, 1 - 2 * action))
                ]
                for action in (0, 1)
            }
            for state in range(1, states + 1)
        }

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = int(self.np_random.integers(len(self.P))) + 1
        return self.state, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        meant, slipped = self.P[self.state][action]
        _, self.state, reward, _ = meant if self.np_random.random() < meant[0] else slipped
        return self.state, reward, False, False, {}


def exact_solution(env: gymnasium.Env[Any, Any], gamma: float) -> Solution | None:
    world = env.unwrapped
    if isinstance(world, Regulator):
        try:
            return world.solution(gamma)
        except np.linalg.LinAlgError, ValueError:
            return None  # No policy can hold this system.
    table = getattr(world, "P", None)
    return _value_iteration(table, gamma) if isinstance(table, dict) else None


def _value_iteration(table: dict[int, Any], gamma: float) -> Solution:
    """`table[s][a]` lists the outcomes, each as (chance, next state, reward, whether it ends)."""
    first = min(table)  # States need not be numbered from 0,
    first_action = min(table[first])  # and nor need actions.
    actions = len(table[first])
    rows = []
    for state, by_action in table.items():
        for action in by_action:
            pair = (state - first) * actions + (action - first_action)  # Its place in the flattened Q.
            rows += [(pair, *outcome) for outcome in by_action[action]]
    pairs, chances, following, rewards, ended = map(np.array, zip(*rows, strict=True))  # Each (outcomes,)

    values = np.zeros(len(table))  # (states,)
    for _ in range(100_000):  # With γ = 1 the values may never settle.
        returns = rewards + gamma * ~ended * values[following - first]  # (outcomes,)
        expected = np.bincount(pairs, weights=chances * returns)  # (states · actions,)
        q = expected.reshape(-1, actions)  # (states, actions)
        before = values
        values = q.max(axis=1)
        if abs(values - before).max() < 1e-10:
            break

    def solution(observations: Array) -> tuple[Array, Array]:
        places = observations[:, 0].astype(int) - first
        return values[places], q.argmax(axis=1)[places]

    return solution


gymnasium.register("seqrl/LQR-v0", f"{__name__}:Regulator", max_episode_steps=50)
gymnasium.register("seqrl/ChainWalk-v0", f"{__name__}:ChainWalk", max_episode_steps=100)
