import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pytest_vlse import Dataset, InputError
from pytest_vlse.functions.tables.grid import MOST_BYTES

HEADER = "run,speed,angle,thrust\n"
RUNS = "1,1200.5,-0.25,31.5\n2,900,0.5,12.25\n3,1500.25,1.125,40\n4,1000,-2,18.5\n"
CLEAN = HEADER + RUNS
X = [[1200.5, -0.25], [900, 0.5], [1500.25, 1.125], [1000, -2]]
Y = [31.5, 12.25, 40, 18.5]
SEMICOLONS = CLEAN.replace(",", ";")
BLANKS = CLEAN.replace(",", "  ")
R = '"speed","angle","thrust"\n' + re.sub(r"(?m)^(\d)", r'"\1"', RUNS)
COMSOL = "% Model:,rig.mph\n% Date:,Jan 1 2027 4 7\n% Table:,Thrust\n% {}\n" + RUNS


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "runs.csv"

    def read(content, output="thrust", *inputs, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Dataset.from_csv(path, output, *inputs, **options)

    return read


def with_column(name, *cells):
    lines = zip(CLEAN.splitlines(), [name, *cells], strict=True)
    return "".join(f"{cell},{line}\n" for line, cell in lines)


SAVED = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "decimal commas between tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "decimal commas between blanks": BLANKS.replace(".", ","),
    "decimal commas in quotes": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "tabs at line ends": CLEAN.replace(",", "\t").replace("\n", "\t\n"),
    "blanks": BLANKS.replace("\n", " \n  "),
    "blanks and tabs": BLANKS.replace("  -", "\t-"),
    "blanks and quotes": BLANKS.replace("speed", '"top speed"'),
    "blanks under a title": "\nA long title on the thrust of rig 7\n\n" + BLANKS,
    "blanks after commas": CLEAN.replace(",", ", "),
    "no-break spaces": CLEAN.replace(",", ", \N{NO-BREAK SPACE} "),
    "savetxt": "# " + BLANKS,
    "R": R.replace(",", " "),
    "R with tabs and named rows": re.sub(r'"(\d)"', r'"rig \1"', R).replace(",", "\t"),
    "R with semicolons, rows repeated": R.replace(",", ";").replace(".", ",").replace('"2', '"1.1'),
    "COMSOL with commas": COMSOL.format("run,speed (1/min),angle,Thrust (kN)"),
    "COMSOL aligned": COMSOL.format("run,top speed (m/s),angle,Thrust (kN)").replace(",", "   "),
    "COMSOL crowded": COMSOL.format("run speed (m s^-1) angle,Thrust (kN)").replace(",", " "),
    "percent comments": "% " + BLANKS.replace("\n3", "\n% second batch\n3"),
    "bars": CLEAN.replace(",", " | "),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "Rig 7, March\n\n" + CLEAN,
    "title that is the output": "Thrust,,,\n,,,\n" + CLEAN,
    "title with quotes": 'The "big" rig, 7" nozzle\n' + CLEAN,
    "title with commas": "Rig 7, hot, 1, 2, 3\n" + SEMICOLONS,
    "export details": "sep=,\nRuns,4\n# Exported: 2024-08-03\n" + CLEAN,
    "groups": ",inputs,inputs,outputs\n" + CLEAN,
    "units": HEADER + "-,1/min,deg,kN\n" + RUNS,
    "unit in the name": CLEAN.replace("thrust", "Thrust [kN]"),
    "name on two lines": CLEAN.replace("thrust", '"Thrust\n(kN)"'),
    "capitals": CLEAN.upper(),
    "empty rows": "\n\n" + CLEAN.replace("\n3", "\n\n,,,\n  \n3") + ",,,\n" * 5,
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "joined files": CLEAN.replace("\n3", f"\n# second batch\n{HEADER}3"),
    "notes on one row": CLEAN.replace("thrust", "thrust,notes").replace("31.5", "31.5,redone"),
    "unnamed index": CLEAN.replace("run", ""),
    "exponents": CLEAN.replace("1200.5", "1.2005D+03").replace("-2", "\N{MINUS SIGN}2e0"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_gives_the_same_runs(read, form):
    dataset = read(SAVED[form])
    assert (dataset.x.tolist(), dataset.y.tolist()) == (X, Y)


REFUSED = {
    "row 3, column angle: empty": CLEAN.replace("900,0.5", "900,"),
    "row 5, column thrust: 'n/a'": "Title\n\n" + CLEAN.replace("12.25", "n/a"),
    "row 2, column speed: '#DIV/0!'": CLEAN.replace("1200.5", "#DIV/0!"),
    "row 2, column thrust: 'NaN'": HEADER + "NaN,NaN,NaN,NaN\n" + RUNS,
    "row 4, column thrust: '1e999'": CLEAN.replace(",40", ",1e999"),
    "row 2, column load: '5%'": with_column("load", "5%", "7%", "8%", "9.5%"),
    "row 3, column speed: '1,900'": CLEAN.replace("900", '"1,900"'),
    "row 3, column angle: '0.5'": SEMICOLONS.replace(".", ",").replace(";0,5", ";0.5"),
    "'1,234' could be 1.234 or 1234": "a\tthrust\n1,234\t5\n7\t6\n",
    "'1.234' could be 1.234 or 1234": "a;thrust\n1.234;5\n7;6\n",
    "decimal commas need semicolons": CLEAN.replace(".", ","),
    "stops before column 'thrust'": CLEAN.replace("900,", ""),
    "row 3 has 3 cells between its blanks": BLANKS.replace("900", ""),
    "R's row names": BLANKS.replace("run", ""),
    "row 2 has 3 cells between its commas": "run,thrust\n1,31,5\n2,12,25\n",
    "holds categories (steel, brass)": with_column("metal", *["steel", "brass"] * 2),
    "looks like a summary": CLEAN + "Total,4600.75,-0.625,102.25\n",
    "Line 1 has a stray quote": '"Big" rig\n' + CLEAN,
    "Line 3 has a stray quote": CLEAN.replace("900", '"900'),
    "Did you mean 'thrusts'?": CLEAN.replace("thrust", "thrusts"),
    "could be any of": CLEAN.replace("angle", "thrust"),
    "different columns": "thrust,a,b,c\n" + CLEAN,
    "no row of column names": RUNS,
    "no rows of numbers": HEADER,
    "one column": "thrust\n1.5\n2.5\n",
    "at least two runs": HEADER + "1,2,3,4\n",
    "no inputs beside 'thrust' (run: run number)": "run,thrust\n1,5\n2,3\n",
    "is empty": " \n\n",
    "CSV UTF-8": CLEAN.replace("angle", "angle °").encode("cp1252"),
    "not UTF-8": CLEAN.encode("utf-16-le"),
    "1,000 columns": "thrust" + ",a" * 1000 + "\n" + "1," * 1000 + "1\n",
    "100,000 rows": HEADER + RUNS * 25_000,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_cause(read, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(REFUSED[cause])


def test_bad_cells_are_listed_one_a_line(read):
    with pytest.raises(InputError) as refusal:
        read(CLEAN + "5,1,1,?\n" * 12)
    listed = [f"  row {row}, column thrust: '?'" for row in range(6, 16)]
    assert str(refusal.value).splitlines()[1:-1] == [*listed, "  and 2 more"]


def test_a_name_may_start_with_a_percent_sign(read):
    assert read("% yield,a\n1,5\n7,3\n", "% yield").y.tolist() == [1, 7]


def test_a_huge_or_missing_file_is_refused(read, tmp_path):
    with pytest.raises(InputError, match="20,000,000 bytes"):
        read(b"1" * (MOST_BYTES + 1))
    with pytest.raises(InputError, match="cannot be read"):
        Dataset.from_csv(tmp_path / "absent.csv", "thrust")


@pytest.mark.parametrize(
    ("cells", "decimal", "values"),
    [
        (["1,234", "7"], ",", [1.234, 7]),
        (["1,234", "-1,234,567.5"], ".", [1234, -1234567.5]),
        (["1.234", "1 234,5"], ",", [1234, 1234.5]),
        (["1,234", "0,5"], None, [1.234, 0.5]),
        (["TRUE", "false"], None, [1, 0]),
    ],
)
def test_numbers_follow_the_decimal_mark(read, cells, decimal, values):
    dataset = read("a;thrust\n{};5\n{};6\n".format(*cells), decimal=decimal)
    assert dataset.x[:, 0].tolist() == values


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        (("gravity", 9.81, 9.81, "9.810", 9.81), "constant"),
        (("Case No.", 107, 103, 110, 104), "run number"),
        (("order", 0, 1, 2, 3), "run number"),
        (("file", "a.dat", "b.dat", "c.dat", "d.dat"), "text"),
        (("day", "1.3.2024", "2.3.2024", "3.3.2024", "4.3.2024"), "text"),
        (("Date", 45352, 45352, 45353, 45360), "date"),
        (("spare", "", "", "", ""), "empty"),
        (("blades", 3, 1, 4, 2), None),
        (("index", 1.33, 1.5, 1.41, 1.6), None),
    ],
)
def test_columns_that_are_not_inputs_are_named_and_left_out(read, column, reason):
    dataset = read(with_column(*column))
    assert dataset.left_out == {"run": "run number"} | ({column[0]: reason} if reason else {})
    assert dataset.inputs == [column[0]] * (not reason) + ["speed", "angle"]


def test_the_only_input_may_count_up(read):
    assert read("step,thrust\n1,5\n2,3\n3,4\n").inputs == ["step"]


def test_named_inputs_are_taken_as_given(read):
    faulty = CLEAN.replace("900", "?")
    assert read(faulty, "thrust", ["ANGLE", "run"]).x[0].tolist() == [-0.25, 1]
    assert read(faulty, ignore="speed, run").inputs == ["angle"]
    with pytest.raises(InputError, match="is the output"):
        read(CLEAN, "thrust", ["speed", "Thrust"])


def test_an_exact_name_beats_another_letter_case(read):
    assert read("t,T\n1,5\n7,3\n", "T").y.tolist() == [5, 3]


@pytest.mark.parametrize(
    ("content", "output"), [(RUNS, "4"), ("Rig 7\n" + RUNS, "4"), ("0,1,2,3\n" + RUNS, "3")]
)
def test_columns_without_names_go_by_number(read, content, output):
    dataset = read(content, output)
    assert (dataset.x.tolist(), dataset.y.tolist()) == (X, Y)


def test_other_outputs_do_not_pass_for_inputs_unremarked():
    a, b, other = np.random.default_rng(0).random((3, 20))
    frame = pd.DataFrame({"a": a, "b": b, "lift": a + b, "drag": other})
    assert "after the output: drag" in Dataset.from_frame(frame, "lift").notes[0]
    frame["drag"] = -np.log(frame["lift"]).round(1)
    with pytest.raises(InputError, match="same order by lift as by drag"):
        Dataset.from_frame(frame, "lift")
    assert Dataset.from_frame(frame, "lift", ignore="drag").notes == []
    # An input that alone drives the output is still an input.
    assert Dataset.from_frame(frame[["a", "b"]].assign(y=a**2), "y").inputs == ["a", "b"]


def test_a_frame_is_read_like_a_file(read):
    frame = pd.DataFrame(X, columns=["speed", "angle"], index=list("abcd")).assign(thrust=Y)
    assert Dataset.from_frame(frame, "Thrust", name="runs.thrust") == read(CLEAN)
    assert Dataset.from_frame(frame, "thrust", decimal=",").x.tolist() == X
    frame.loc["c", "angle"] = np.nan
    with pytest.raises(InputError, match="row c, column angle: empty"):
        Dataset.from_frame(frame, "thrust")


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5),
    st.sampled_from([",.", ";,", "\t.", "\t,", " .", " ,"]),
)
def test_every_float_that_pandas_writes_reads_back_exactly(read, values, marks):
    frame = pd.DataFrame({"a": [0.5, 0.25, *values], "thrust": [*values, 0.5, 0.25]})
    assume(abs(values[0] - 0.5) > 0.01)  # or the input may be a copy of the output
    dataset = read(frame.to_csv(sep=marks[0], decimal=marks[1], index=False))
    assert np.column_stack([dataset.x, dataset.y]).tolist() == frame.to_numpy().tolist()


@given(st.text('0123.,;\t "#-\n\nthrusa', max_size=60), st.sampled_from(["thrust", "2"]))
def test_damage_gives_runs_or_a_message(read, damage, output):
    for content in (damage, damage + CLEAN, BLANKS + damage, HEADER + damage):
        try:
            dataset = read(content, output)
        except InputError:
            continue
        assert dataset.x.shape == (len(dataset.y), len(dataset.inputs))
