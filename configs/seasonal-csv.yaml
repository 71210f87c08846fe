# Forecast a table of your own. This one is synthetic: ten years of monthly sales in three regions.
trainer: forecast
data:
  path: seasonal-csv.csv
  id: region
  time: month
  target: sales
  horizon: 12
