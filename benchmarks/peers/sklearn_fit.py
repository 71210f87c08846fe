"""Time a peer's fit, in process: sklearn_fit.py TASK DATA.npz"""

import json
import sys
import time

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer, StandardScaler

task, data = sys.argv[1], np.load(sys.argv[2])
x, y = data["x"], data["y"][:, 0]


def fit():
    if task == "chebyshev":
        polynomial = np.polynomial.Chebyshev.fit(x[:, 0], y, 31)
        return lambda x: polynomial(x[:, 0])
    if task == "spline":
        splines = SplineTransformer(n_knots=62, sparse_output=True)
        return make_pipeline(splines, LinearRegression(fit_intercept=False)).fit(x, y).predict
    network = MLPRegressor(hidden_layer_sizes=(64, 64), activation="tanh", random_state=0, max_iter=2000)
    return make_pipeline(StandardScaler(), network).fit(x, y).predict


seconds = []
for _ in range(1 if task == "mlp" else 3):
    began = time.perf_counter()
    predict = fit()
    seconds.append(time.perf_counter() - began)
began = time.perf_counter()
rmse = float(np.sqrt(np.mean((predict(data["x_test"]) - data["y_test"][:, 0]) ** 2)))
print(json.dumps({"seconds": min(seconds), "rmse": rmse, "predict": time.perf_counter() - began}))
