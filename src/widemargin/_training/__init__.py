"""From data and settings to a `Fit`. Nothing here needs scikit-learn, or changes its arguments
unless it says so.

A *problem* is one optimisation: a pair of classes, one class against the rest, or a regression.
A *weighting* is one weight for each training row, and gives one model. A cross-validation fold is
a weighting that is zero on the rows held out, and doubling a weighting is the same as doubling C.
"""
