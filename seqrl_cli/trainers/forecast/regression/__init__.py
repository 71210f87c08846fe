"""The part that needs no network: value = level + effects + error.

For each series, in this order:

1. decomposition.py sets glitches aside, and takes off the effects of the calendar and the known inputs.
2. level.py forecasts what is left, by a mixture of the smoothers in smoothing.py.
3. outlook.py puts the effects back, and adds a band from the errors that step 2 made in the past.
4. peaks.py puts back any glitch that comes every year.
"""
