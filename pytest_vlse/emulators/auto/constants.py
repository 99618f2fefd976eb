"""The constants of `AutoGP`'s weights and intervals, fitted on its development set.

`python benchmarks/auto_terms.py` measures what each term contributes. The priors of the members'
parameters are in `specs.py`.
"""

# Evidence from n runs is multiplied by n / (n + FEW_RUNS), in both the weights and the sd.
FEW_RUNS = 12

# A member's log weight (weights.py) is minus a sum of penalties, with these coefficients.
RISK_WEIGHT = 2.1  # Of the log of its expected squared error.
DEVIANCE_WEIGHT = 0.27  # Of its deviance for each degree of freedom, times sqrt(n).
NOISY_DEVIANCE_WEIGHT = 0.13  # Of that too, times n, where noise is most of the error.
LEAVE_ONE_OUT_WEIGHT = 0.05  # Of the log of its mean squared left-out error, times n / d.
LEVERAGE_WEIGHT = 4.0  # Of -log(1 - h^2), where h is the share of the runs that it can fit.
ROUGH_BONUS = 1.5  # Taken off if its correlation is Matérn 3/2.
MEAN_BONUS = 0.7  # Taken off if its parameters are their posterior mean.
NUGGET_IN_RISK = 0.05  # The share of its nugget that counts in that error.
CONSENSUS_PENALTY = 2.0  # How strongly complex members are left out of the consensus.

# The deviance counts for less by these powers.
GRID_POWER = 2  # Of the share of input values that are distinct.
TIES_POWER = 4  # Of the share of outputs that do not tie at an extreme.

# A flexible member's weight at a point is divided by 1 + this * (distance outside [0, 1])^2.
EXTRAPOLATION_PENALTY = 4.0

# The variance (ensemble.py) gains this share of its geometric mean with the typical variance.
VARIANCE_SMOOTHING = 0.2
LOW_WEIGHT_DISAGREEMENT = 0.08  # And this share of the low-weight members' squared distance.

# The log of a factor for the sd is the sum of four terms.
LOG_SD = -0.15
LOG_SD_PER_LEVERAGE = 0.7  # Times the runs' mean leverage on the members' parameters.
LOG_SD_PER_INPUT_PER_RUN = 0.55  # Times d / n, up to 1.
RESIDUAL_POWER = 1.0  # Times the log of the left-out errors over their expected size.
LEAST_RESIDUAL_RATIO = 0.15
