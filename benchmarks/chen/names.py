"""What the supplement calls its methods, beside the options of `GP` that they stand for."""

TRENDS = {"Const": "constant", "SL": "select_linear", "FL": "linear"}
CORRELATIONS = {
    "Gauss": "gauss",
    "PowerExp": "power_exp",
    "Matérn-2": "matern2",
    "Matérn": "matern",
}
RIVALS = BAYES, CGP = "Bayes-GEM-SA", "CGP"


def gasp(trend, correlation, nugget=False):
    """The supplement's GaSP(trend, correlation)."""
    return f"{trend} {correlation}" + " + nugget" * nugget


def grid(trends=TRENDS, correlations=CORRELATIONS, nugget=False):
    return [gasp(trend, correlation, nugget) for trend in trends for correlation in correlations]
