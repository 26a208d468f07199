"""From data and settings to fitted models. Nothing here needs scikit-learn.

Trainers take *weightings*: one or more rows of sample weights, each of which gives one model. A
fold is a weighting with zeros, and a step along a path of C is a multiple of one.
"""
