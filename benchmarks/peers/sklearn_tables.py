"""Cross-validate and test scikit-learn's ridge, boosting and Gaussian process: sklearn_tables.py FOLDER"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble, gaussian_process, linear_model
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

PROCESS_ROWS = 600  # A Gaussian process takes time as the cube of its rows.
PROCESS_WIDTHS = 20  # With more inputs, they share one width.
folder = Path(sys.argv[1])
warnings.simplefilter("ignore")


def peers(inputs, is_classes):
    if is_classes:
        process = gaussian_process.GaussianProcessClassifier(ConstantKernel() * RBF(np.sqrt(inputs)))
        return (
            linear_model.LogisticRegression(),
            ensemble.HistGradientBoostingClassifier(random_state=0),
            process,
        )
    widths = np.full(inputs if inputs <= PROCESS_WIDTHS else 1, np.sqrt(inputs))
    kernel = ConstantKernel() * RBF(widths) + WhiteKernel(0.1)
    process = gaussian_process.GaussianProcessRegressor(kernel, normalize_y=True)
    ridge = linear_model.RidgeCV(np.logspace(-3, 4, 15))
    return ridge, ensemble.HistGradientBoostingRegressor(random_state=0), process


results = {}
for name in json.loads((folder / "index.json").read_text()):
    old, new = (pd.read_parquet(folder / f"{name}{part}.parquet") for part in ("", "-new"))
    x = pd.get_dummies(pd.concat([old, new]).drop(columns="y")).to_numpy(float)
    y, is_classes = old.y.to_numpy(), old.y.dtype.kind not in "if"
    scores, began = {}, time.perf_counter()
    for kind, peer in zip(("linear", "boosting", "process"), peers(x.shape[1], is_classes), strict=True):
        model = make_pipeline(SimpleImputer(), StandardScaler(), peer)
        rows = min(len(old), PROCESS_ROWS) if kind == "process" else len(old)
        cross_val_score(model, x[:rows], y[:rows], cv=KFold(5))
        predicted = model.fit(x[:rows], y[:rows]).predict(x[len(old) :])
        scores[kind] = (
            np.mean(predicted == new.y) if is_classes else np.sqrt(np.mean((predicted - new.y) ** 2))
        )
    results[name] = {"scores": scores, "seconds": time.perf_counter() - began}
(folder / "peers.json").write_text(json.dumps(results))
