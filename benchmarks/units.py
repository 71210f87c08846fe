"""Default DQN with rewards in tiny, plain and huge units: units.py FILE.py ENV [key=value ...]

FILE.py registers ENV, which multiplies its rewards by its argument `scale`.
"""

import sys

from harness import by_seed, show

file, env, *overrides = sys.argv[1:]
for scale in (1e-4, 1.0, 1e4):
    config = {"trainer": "dqn", "env": {"id": env, "kwargs": {"scale": scale}}}
    runs = by_seed(config, 10, *overrides, imports=[file])
    show(f"{env} at {scale:g}", [record.scores["return_mean"] / scale for record in runs])
    print(f"  random {runs[0].baselines['random']['return_mean'] / scale:.4g}")
