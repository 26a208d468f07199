"""Constants that trade one kind of work for another. No result's correctness rests on them.

The first group was chosen on an H100, over the cases of benchmarks/race_gpu.py, with an earlier
form of this solver. The second follows from the hardware's limits, and has not been tuned.
Tests lower them, to reach every branch with few rows.
"""

SET_SIZE = 2048  # variables in a working set: a power of two, from 128 to 2048
SMALL_SET_SIZE = 1024  # for many problems, which fill the card by themselves
MANY_PROBLEMS = 16
SLOTS = 8  # of a working set, for each thread
ROUNDS_QUEUED = 4  # between the host's looks at whether all problems have stopped
ROUNDS_BETWEEN_REVIEWS = 16  # of the variables, for shrinking
REDUCTION = 0.3  # of its violation, at which a round's subproblem is left
PATIENCE = 2  # a round's most updates, over the size of the working set
LEVEL_REDUCTION = 0.1  # of the violation, at which shrunk variables return
LEVEL_GROWTH = 4  # shrinking and sampling keep at least one variable in so many
ROUGH_TOL = 0.2  # to which samples are solved
MOSTLY_BOUNDED = 0.8  # of a sample's support vectors, for a leap to be worth while
CHEAP_ROUND = 3e5  # variables times steps of 16 features, below which shrinking saves nothing
CHEAP_SETS = 4  # nor does it for a problem of so many working sets
ENOUGH_BLOCKS = 1024  # to fill a large card
MANY_FEATURES = 128  # such rows stay in the cache only if several blocks read the same ones

THREADS = 1024  # in a pass over one problem's variables
MOST_BLOCKS = 1 << 16  # in a launch of kernel sums, each of which leaves a kilobyte
LAUNCH_WORK = 4e11  # multiply-adds in such a launch: Ctrl-C and a display must wait for it
MOST_PROBLEMS = 4096  # solved side by side
UPDATES_BETWEEN_CHECKS = 1_000_000  # and 20 for each variable, lest float32 chase its own noise
CHECK_MARGIN = 1.25  # on the time that a check is foreseen to take
GRACE = 0.25  # seconds past the time limit, after which a check is abandoned
ESTIMATE_ROWS = 256  # from which the intercepts are then estimated
PROBE_ROWS = 8192  # on each side of the sum that is timed, to foresee how long a check will take
