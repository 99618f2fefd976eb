"""The built-in scores: their names, which way is better, and their units."""

from typing import Literal, NamedTuple

Direction = Literal["lower", "higher"]
FLOOR = 1e-4  # of the test outputs' sd: smaller errors are rounding, not accuracy


class Metric(NamedTuple):
    title: str
    better: Direction | Literal["nominal"]  # "nominal": closer to the intervals' level
    in_output_units: bool = False


METRICS = {
    "rmspe": Metric("RMSPE", "lower", in_output_units=True),
    "nse": Metric("NSE", "higher"),
    "ecp": Metric("ECP", "nominal"),
    "ril": Metric("RIL", "lower"),
    "e_rmse": Metric("e_rmse", "lower"),
    "e_max": Metric("e_max", "lower"),
    "crps": Metric("CRPS", "lower", in_output_units=True),
    "interval_score": Metric("interval score", "lower", in_output_units=True),
    "fit_seconds": Metric("fit time (s)", "lower"),
    "predict_seconds": Metric("prediction time (s)", "lower"),
    "min_distance": Metric("minimum distance", "higher"),
    "energy": Metric("Audze-Eglais energy", "lower"),
    "psi": Metric("MaxPro psi", "lower"),
    "design_seconds": Metric("design time (s)", "lower"),
}
TIMINGS = ("fit_seconds", "predict_seconds", "design_seconds")
DESIGN_METRICS = ("min_distance", "energy", "psi", "design_seconds")
