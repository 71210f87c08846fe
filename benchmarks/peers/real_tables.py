"""Write real and made-up tables, split into rows to fit and new rows: real_tables.py DATA FOLDER"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets as sk
from statsmodels import datasets as sm

data, folder = Path(sys.argv[1]), Path(sys.argv[2])
rng = np.random.default_rng(0)


def with_y(table, name, *dropped):
    table = table.dropna(subset=name)
    return table.drop(columns=[name, *dropped]).assign(y=table[name])


def arrays(x, y):
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def labelled(x, y):
    return arrays(x, [f"class {k}" for k in y])


def tariff(rows):
    """Steps and interactions, as a price list has."""
    x = rng.uniform(0, 1, (rows, 8))
    y = 5 * (x[:, 0] > 0.3) * (x[:, 1] < 0.6) + 3 * np.floor(4 * x[:, 2]) * (x[:, 3] > 0.5) + 2 * x[:, 4]
    return arrays(x, y + rng.normal(0, 0.5, rows))


def houses(rows):
    """Skewed inputs, a category, and noise that grows with the price."""
    area, distance = rng.lognormal(4.5, 0.5, rows), rng.exponential(8, rows)
    district, age = rng.integers(12, size=rows), rng.uniform(0, 100, rows)
    price = area**0.8 * (1 + district / 8) * (1 + 2 / (1 + distance)) * (1 + ((age - 60) / 100) ** 2)
    table = {"area": area, "distance": distance, "district": [f"d{k}" for k in district], "age": age}
    return pd.DataFrame(table).assign(y=price * rng.lognormal(0, 0.1, rows))


def read(name):
    return pd.read_csv(data / "tables" / f"{name}.csv")


air = pd.read_csv(data / "series/AirQualityUCI.csv", sep=";", decimal=",").iloc[:, 2:15].dropna()
air = air.mask(air == -200).drop(columns="NMHC(GT)")
# Every third was left unseen while tuning.
TABLES = {
    "mpg": with_y(read("mpg"), "mpg", "name"),
    "diabetes": arrays(*sk.load_diabetes(return_X_y=True)),
    "penguin-mass": with_y(read("penguins"), "body_mass_g"),
    "tips": with_y(read("tips"), "tip"),
    "friedman-1": arrays(*sk.make_friedman1(3000, noise=0.5, random_state=0)),
    "friedman-3": arrays(*sk.make_friedman3(1500, noise=0.05, random_state=0)),
    "doctor-visits": with_y(sm.randhie.load_pandas().data, "mdvis"),
    "tariff": tariff(70_000),
    "oil-temperature": with_y(pd.read_csv(data / "series/ETTh1.csv"), "OT", "date"),
    "air-quality": with_y(air, "NOx(GT)"),
    "houses": houses(3000),
    "affairs": with_y(sm.fair.load_pandas().data, "affairs"),
    "wide-linear": arrays(*sk.make_regression(450, 100, n_informative=15, noise=30, random_state=0)),
    "cancer": labelled(*sk.load_breast_cancer(return_X_y=True)),
    "wine": labelled(*sk.load_wine(return_X_y=True)),
    "digits": labelled(*sk.load_digits(return_X_y=True)),
    "penguin-sex": with_y(read("penguins"), "sex"),
    "clusters": labelled(*sk.make_classification(6000, 12, n_informative=6, n_classes=3, random_state=0)),
}
index = {}
for number, (name, table) in enumerate(TABLES.items()):
    shuffled = table.sample(frac=1, random_state=0).reset_index(drop=True)
    split = int(0.7 * len(table))
    shuffled[:split].to_parquet(folder / f"{name}.parquet")
    shuffled[split:].to_parquet(folder / f"{name}-new.parquet")
    index[name] = {"rows": split, "unseen": number % 3 == 2}
(folder / "index.json").write_text(json.dumps(index))
