import numpy as np
import pytest
from sklearn.linear_model import BayesianRidge

import pytest_vlse as vlse

M = 200  # Branin's default number of test points
ONES = np.ones(M)


def test_the_data_of_one_case_are_pinned(make_case):
    """A change here invalidates every user's baseline."""
    case = make_case(replicate=3, noise=0.1)
    got = [case.seed, *case.x_train[0], case.y_train[0], *case.x_test[-1], case.y_test[-1]]
    pinned = [
        222652412,
        0.74401847410485,
        0.97156914907405,
        205.84308100096,
        0.68215972799901,
        0.17258900917582,
        16.674570721781,
    ]
    assert got == pytest.approx(pinned, rel=1e-12)


def test_data_are_the_function_on_the_unit_cube(make_case):
    case = make_case()
    assert (case.x_train.shape, case.x_test.shape) == ((10, 2), (M, 2))
    assert (np.sort(np.floor(case.x_train * 10), axis=0) == np.arange(10)[:, None]).all()
    assert (case.y_train == case.function(case.function.from_unit(case.x_train))).all()
    assert (case.y_test == case.function(case.function.from_unit(case.x_test))).all()


@pytest.mark.parametrize("extrapolate", [False, True])
def test_test_points_leave_the_training_range_only_on_request(make_case, extrapolate):
    case = make_case(extrapolate=extrapolate)
    inside = (case.x_test >= case.x_train.min(axis=0)) & (case.x_test <= case.x_train.max(axis=0))
    assert inside.all() != extrapolate


def test_data_depend_on_the_case_alone(make_case):
    x = make_case().x_train
    assert (make_case(replicates=20, sizes=10, against="gp").x_train == x).all()
    assert (make_case(replicate=1).x_train != x).all()
    assert (make_case(seed=1).x_train != x).all()


def test_arrays_are_fresh(make_case):
    case = make_case()
    for name in ("x_train", "y_train", "x_test", "y_test"):
        getattr(case, name)[:] = 0
        assert getattr(case, name).all()


def test_noise_is_a_share_of_the_functions_sd_on_training_outputs_only(make_case):
    exact, noisy = make_case(sizes=4000), make_case(sizes=4000, noise=0.2)
    assert np.std(noisy.y_train - exact.y_train) == pytest.approx(0.2 * 51.3, rel=0.05)
    assert (noisy.y_test == exact.y_test).all()


def test_the_standardized_scale_divides_by_the_training_sd(make_case):
    case = make_case()
    mean, sd = case.y_test + 3, case.y_train.std(ddof=1)
    original = case.record(mean, sd=ONES)
    standardized = make_case(scale="standardized").record(mean, sd=ONES)
    assert standardized.rmspe == pytest.approx(3 / sd)
    assert standardized.crps == pytest.approx(original.crps / sd)
    assert (standardized.nse, standardized.e_rmse) == pytest.approx((original.nse, original.e_rmse))
    assert standardized.ril == pytest.approx(np.mean(3.289707 / abs(mean - case.y_train.mean())))


def test_level_sets_the_intervals(make_case):
    for level, covered in ((0.9, 0), (0.95, 1)):
        case = make_case(level=level)
        assert case.record(case.y_test + 1.8, var=ONES).ecp == covered


def test_evaluate_is_record_on_standardized_outputs(make_case):
    case = make_case()
    centre, unit = case.y_train.mean(), case.y_train.std(ddof=1)
    model = BayesianRidge().fit(case.x_train, (case.y_train - centre) / unit)
    mean, sd = model.predict(case.x_test, return_std=True)
    by_hand = case.record(centre + unit * mean, sd=unit * sd, name="by hand")
    scores = case.evaluate(BayesianRidge())
    assert (scores.rmspe, scores.crps) == pytest.approx((by_hand.rmspe, by_hand.crps))
    assert min(scores.fit_seconds, scores.predict_seconds) > 0
    assert by_hand.fit_seconds is None


@pytest.mark.parametrize(
    "dress", [list, np.float32, lambda y: y[:, None], lambda y: y[:, None].tolist()]
)
def test_columns_lists_and_float32_are_accepted_unbroadcast(make_case, dress):
    case = make_case()
    assert case.record(dress(case.y_test + 1), sd=dress(ONES)).rmspe == pytest.approx(1, rel=1e-4)


def test_a_variance_that_rounds_below_zero_is_zero(make_case):
    case = make_case()
    assert case.record(case.y_test, var=-1e-9 * ONES).interval_score == 0


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "no predictions"),
        ({"mean": 1.0}, r"shape \(\); expected \(200,\)"),
        ({"mean": ONES[None]}, r"shape \(1, 200\)"),
        ({"mean": (ONES, ONES)}, r"shape \(2, 200\)"),
        ({"mean": ONES * np.nan}, "must be finite; 200 of its 200"),
        ({"mean": np.ma.masked_less(ONES, 2)}, "must be finite"),
        ({"mean": ONES * 1j}, "complex"),
        ({"mean": ["a"] * M}, "real numbers"),
        ({"mean": ONES, "sd": 0.1}, r"sd has shape \(\)"),
        ({"mean": ONES, "sd": -ONES}, "sd is negative"),
        ({"mean": ONES, "var": -ONES}, r"var is negative at 200 of 200 points \(lowest: -1\)"),
        ({"mean": ONES, "sd": ONES, "var": ONES}, "one kind of uncertainty"),
        ({"mean": ONES, "lower": ONES}, "lower with upper"),
        ({"mean": ONES, "lower": ONES, "upper": 0 * ONES}, "crossed"),
        ({"draws": np.ones((M, 7))}, "Transpose"),
        ({"mean": ONES, "metrics": {"rmspe": 1}}, "built-in column"),
        ({"mean": ONES, "metrics": {"own": np.nan}}, "not NaN"),
        ({"mean": ONES, "metrics": {"own": ONES}}, "one number"),
        ({"mean": ONES, "name": "two\nlines"}, "one line"),
    ],
)
def test_bad_predictions_are_named(make_case, given, message):
    with pytest.raises(vlse.InputError, match=message):
        make_case().record(**given)


def test_all_designs_of_a_case_share_one_test_set(make_case):
    seen = []

    class Spy:
        def fit(self, x, y):
            self.x = x

        def predict(self, x):
            seen.append((self.x, x))
            return x[:, 0]

    case = make_case(compare="designs", emulator=Spy)
    fixed = vlse.designs.sobol(10, 2, 0)
    case.evaluate_design(vlse.designs.uniform, name="callable")
    scores = case.evaluate_design(fixed, name="array")
    assert (seen[0][1] == seen[1][1]).all()
    assert (seen[1][1] == case.x_test).all()
    assert (seen[1][0] == fixed).all()
    distances = np.linalg.norm(fixed[:, None] - fixed, axis=2)[np.triu_indices(10, 1)]
    assert scores.min_distance == pytest.approx(distances.min())


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (np.full((2, 10), 0.5), r"shape \(2, 10\); expected \(n, d\) = \(10, 2\)"),
        (lambda n, d, rng: 2 * np.ones((n, d)), "unit cube"),
        (np.full((10, 2), np.nan), "finite"),
    ],
)
def test_bad_designs_are_named(make_case, design, message):
    with pytest.raises(vlse.InputError, match=message):
        make_case(compare="designs").evaluate_design(design)


def test_each_kind_of_study_refuses_the_others_methods(make_case):
    with pytest.raises(vlse.InputError, match='compare="designs"'):
        make_case().evaluate_design("lhd")
    with pytest.raises(vlse.InputError, match="Call evaluate_design"):
        make_case(compare="designs").evaluate("gp")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"functions": []}, "from 1 to"),
        ({"functions": len}, "vlse.Function"),
        ({"functions": iter(["branin"])}, "list"),
        ({"sizes": 2.5}, "whole number"),
        ({"sizes": True}, "whole number"),
        ({"sizes": 1}, "between 2 and"),
        ({"sizes": "99999999d"}, "between 2 and"),
        ({"test_size": 10**9}, "between 2 and"),
        ({"replicates": "10"}, "whole number"),
        ({"compare": "design"}, "Did you mean 'designs'"),
        ({"against": ["lhd"]}, "Unknown emulator"),
        ({"against": [BayesianRidge()]}, "a dictionary that names yours"),
        ({"design": "lhs"}, "Did you mean 'lhd'"),
        ({"emulator": "gp"}, "no effect"),
        ({"compare": "designs", "design": "lhd"}, "no effect"),
        ({"compare": "designs", "extrapolate": False}, "share one test set"),
        ({"extrapolate": "no"}, "True or False"),
        ({"scale": "standardised"}, "Did you mean 'standardized'"),
        ({"level": 90}, "between 0 and 1"),
        ({"level": 0}, "between 0 and 1"),
        ({"noise": -1}, "0 or more"),
        ({"noise": np.nan}, "0 or more"),
        ({"tolerance": 5}, "0.02 for 2%"),
        ({"gate": "rmse"}, "Unknown score"),
        ({"gate": []}, "from 1 to"),
        ({"gate": "fit_seconds"}, "wall-clock time"),
        ({"tolerance": {"rmse": 0.1}}, "Did you mean 'rmspe'"),
        ({"tolerance": {"crps": 0.1}}, "add it to gate="),
        ({"tolerance": {"rmspe": 2}}, "The tolerance of rmspe"),
        ({"tolerance": {"seconds": -1}}, "0 or more"),
        ({"gate": {"own": "smaller"}}, "lower, higher"),
        ({"gate": {"rmspe": "higher"}}, "fixed direction"),
    ],
    ids=lambda value: value if isinstance(value, str) else "-".join(value),
)
def test_bad_keywords_are_named(make_case, keywords, message):
    with pytest.raises(vlse.InputError, match=message):
        make_case(**keywords)


@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_scores_follow_the_scale_of_the_outputs(make_case, factor):
    def scores(factor):
        function = vlse.Function("bowl", lambda x: factor * (x**2).sum(axis=1), [0, 0], [1, 1])
        return make_case(functions=function, noise=0.1).evaluate(BayesianRidge())

    plain, scaled = scores(1), scores(factor)
    assert scaled.rmspe / factor == pytest.approx(plain.rmspe)
    assert scaled.interval_score / factor == pytest.approx(plain.interval_score)


def test_a_callable_of_the_wrong_form_is_told_the_right_one(make_case):
    with pytest.raises(vlse.InputError, match="a factory of no arguments"):
        make_case().evaluate(lambda x, y, x_test: y)
    with pytest.raises(vlse.InputError, match=r"a callable \(n, d, rng\)"):
        make_case(compare="designs").evaluate_design(lambda n, d: np.zeros((n, d)))
