"""Write real lone series as tables of t and y, with an index: lone_series.py DATA FOLDER"""

import json
import sys
from pathlib import Path

import pandas as pd
from pmdarima import datasets as pm
from statsmodels import datasets as sm
from statsmodels.datasets import elec_equip
from vega_datasets import local_data as vega

data, folder = Path(sys.argv[1], "series"), Path(sys.argv[2])


def dated(values, start, step):
    values = pd.Series(values).dropna().to_numpy(float)
    return pd.Series(values, pd.date_range(start, periods=len(values), freq=step))


def column(file, name, **options):
    return pd.read_csv(data / file, index_col=0, parse_dates=True, **options)[name]


macro = sm.macrodata.load_pandas().data
weather = vega.seattle_weather().set_index("date")
jobs = vega.us_employment().astype({"month": "M8[us]"}).set_index("month")
air = pd.read_csv(data / "AirQualityUCI.csv", sep=";", decimal=",").dropna(subset="Date").replace(-200, None)
air.index = pd.to_datetime(air.Date + air.Time, format="%d/%m/%Y%H.%M.%S")
melbourne = pd.read_csv(data / "daily-minimum-temperatures-in-me.csv", sep=";", nrows=3650, index_col=0)
melbourne = pd.to_numeric(melbourne.iloc[:, 0], errors="coerce").set_axis(pd.to_datetime(melbourne.index))
microsoft = pm.load_msft().astype({"Date": "M8[us]"}).set_index("Date")

# By name: the values, the horizon and the season. Every third was left unseen while tuning.
SERIES = {
    "nile": (dated(sm.nile.load_pandas().data.volume, "1871", "YS"), 6, 1),
    "lynx": (dated(pm.load_lynx(), "1821", "YS"), 6, 1),
    "sunspots-yearly": (dated(sm.sunspots.load_pandas().data.SUNACTIVITY, "1700", "YS"), 6, 1),
    "beer": (dated(pm.load_ausbeer(), "1956", "QS"), 8, 4),
    "residents": (dated(pm.load_austres(), "1971-04", "QS"), 8, 4),
    "wool": (dated(pm.load_woolyrnq(), "1965", "QS"), 8, 4),
    "gdp": (dated(macro.realgdp, "1959", "QS"), 8, 4),
    "unemployment": (dated(macro.unemp, "1959", "QS"), 8, 4),
    "prices": (dated(macro.cpi, "1959", "QS"), 8, 4),
    "airline": (dated(pm.load_airpassengers(), "1949", "MS"), 12, 12),
    "wine": (dated(pm.load_wineind(), "1980", "MS"), 12, 12),
    "equipment": (dated(elec_equip.load().data.iloc[:, 0], "1995", "MS"), 12, 12),
    "el-nino": (dated(sm.elnino.load_pandas().data.iloc[:, 1:].to_numpy().ravel(), "1950", "MS"), 12, 12),
    "construction-jobs": (jobs.construction, 12, 12),
    "retail-jobs": (jobs.retail_trade, 12, 12),
    "sunspots-monthly": (dated(pm.load_sunspots(), "1749", "MS"), 24, 12),
    "co2": (sm.co2.load_pandas().data.co2, 52, 52),
    "seattle-wind": (weather.wind, 30, 7),
    "seattle-warmth": (weather.temp_max, 90, 7),
    "melbourne": (melbourne, 365, 7),
    "treasury-yield": (column("fred-DGS10.csv", "DGS10", na_values="."), 90, 5),
    "seattle-rain": (weather.precipitation, 30, 7),
    "microsoft-volume": (microsoft.Volume, 30, 5),
    "oil-temperature-daily": (column("ETTh1.csv", "OT").resample("D").mean(), 30, 7),
    "electricity": (dated(pm.load_taylor(), "2000-06-05", "30min"), 96, 48),
    "transformer-load": (column("ETTh1.csv", "HUFL"), 96, 24),
    "carbon-monoxide": (air["PT08.S1(CO)"].astype(float), 48, 24),
    "san-francisco": (vega.sf_temps().set_index("date").temp, 48, 24),
    "benzene": (air["C6H6(GT)"].astype(float), 168, 24),
    "oil-temperature": (column("ETTh1.csv", "OT"), 96, 24),
}
index = {}
for number, (name, (values, horizon, season)) in enumerate(SERIES.items()):
    if name in ("melbourne", "microsoft-volume", "san-francisco"):
        values = values.asfreq({7: "D", 5: "B", 24: "h"}[season])
    values = values[: values.last_valid_index()]
    pd.DataFrame({"t": values.index, "y": values.to_numpy(float)}).to_parquet(folder / f"{name}.parquet")
    origins = 2 if len(values) < 12 * horizon else 3
    index[name] = {"horizon": horizon, "season": season, "origins": origins, "unseen": number % 3 == 2}
(folder / "index.json").write_text(json.dumps(index))
