# Fit Runge's function with Gaussian bumps. Cross-validation picks how many.
# Try model.kind=spline, or model.kind=polynomial model.degree=15.
trainer: fit
data:
  function: runge
  size: 200
  noise: 0.05
model:
  kind: rbf
