# Fit Newton's law of cooling. The readings are synthetic: room 21, drop 68, tau 18, and noise of 0.4.
trainer: fit
data.path: cooling.csv
model.formula: room + drop*exp(-minutes/tau)
