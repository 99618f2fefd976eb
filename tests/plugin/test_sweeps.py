def write(project, *markers, body="vlse_case.evaluate('linear')"):
    lines = [f"@vlse.benchmark(**GRID | dict({keywords}))" for keywords in markers]
    project.write("\n".join([*lines, "def test_mine(vlse_case):", f"    {body}"]))


def ids(project):
    lines = project.run("--vlse", "--co", "-q").outlines
    return [line.partition("[")[2].rstrip("]") for line in lines if "::" in line]


def test_a_sweep_has_readable_ids(project):
    write(project, "functions=WAVE, replicates=1, noise=[0, 0.1], design=['lhd', 'sobol']")
    assert ids(project) == [
        "wave-5d-lhd-noise_0-r0",
        "wave-5d-lhd-noise_0.1-r0",
        "wave-5d-sobol-noise_0-r0",
        "wave-5d-sobol-noise_0.1-r0",
    ]


def test_a_level_has_the_records_of_a_study_at_that_level_alone(project):
    write(project, "noise=[0, 0.1], against='mean'")
    result = project.run("--vlse-report=swept")
    assert result.text.count("Emulators:") == 1
    result.stdout.re_match_lines([r" +noise=0.0 +2 +\d.*", r" +noise=0.1 +2 +\d.*"])
    write(project, "noise=0.1, against='mean'")
    project.run("--vlse-report=alone")
    swept = [row["rmspe"] for row in project.rows("swept") if row["noise"] == "0.1"]
    assert swept == [row["rmspe"] for row in project.rows("alone")]
    assert len(swept) == 20


def test_a_sweep_is_gated_level_by_level(project):
    harmed = "vlse_case.record(vlse_case.y_test + 0.1 * (5 if harmed(vlse_case) else 1))"
    write(project, "noise=[0, 0.1]", body=harmed)
    with (project.path / "test_study.py").open("a") as file:
        file.write("\ndef harmed(case): return 'HARM' in os.environ and 'noise_0.1' in repr(case)")
    assert project.save().ret == 0
    assert project.gate().ret == 0
    project.setenv("HARM", "1")
    result = project.gate()
    assert result.ret == 1
    assert "noise_0.1-r" in result.text.partition("Rerun the worst case")[2]


def test_a_list_of_points_is_one_design(project):
    write(project, "functions=WAVE, sizes=3, replicates=1, design=[[0.1], [0.5], [0.9]]")
    assert ids(project) == ["wave-3-r0"]


def test_stacked_markers_add_their_cases_and_share_those_they_both_have(project):
    first = "functions=WAVE, replicates=2"
    write(project, first, "functions=WAVE, replicates=1, noise=[0, 0.5], against='mean'")
    assert sorted(ids(project)) == [
        "against-mean-wave-5d-noise_0-r0",
        "against-mean-wave-5d-noise_0.5-r0",
        "wave-5d-noise_0-r0",
        "wave-5d-noise_0-r1",
        "wave-5d-noise_0.5-r0",
    ]


def test_stacked_markers_may_not_disagree_on_the_gate(project):
    write(project, "", "gate=False")
    assert "different gate= or tolerance=" in project.run("--vlse").text


def test_a_tests_marker_replaces_its_modules(project):
    project.write(
        "pytestmark = vlse.benchmark(**GRID)\n"
        "@vlse.benchmark(functions=WAVE, sizes=7, replicates=1)\ndef test_mine(vlse_case): pass"
    )
    assert ids(project) == ["wave-7-r0"]


def test_twice_names_only_the_methods_that_do_not_repeat(project):
    project.write("""
        @vlse.benchmark(against="mean", **GRID)
        def test_all(vlse_case):
            for name, rng in ("own", vlse_case.rng), ("old", np.random), ("loose", np.random.default_rng()):
                vlse_case.record(vlse_case.y_test + rng.random(), name=name)
    """)  # noqa: E501
    result = project.run("--vlse-twice")
    assert result.ret == 0
    assert result.text.count("does not repeat") == 1
    assert "loose does not repeat: a second run gave other scores in 10 cases" in result.text
    project.write()
    assert "Every method gave the same scores" in project.run("--vlse-twice").text


def test_an_error_that_grows_with_n_is_remarked(project):
    body = "vlse_case.record(vlse_case.y_test + vlse_case.rng.uniform(1, 1.5) * vlse_case.n**{})"
    write(project, "functions=WAVE, sizes=[10, 20, 40]", body=body.format(1))
    assert "error of mine grows with more runs on wave" in project.run("--vlse").text
    write(project, "functions=WAVE, sizes=[10, 20, 40]", body=body.format(0))
    assert "grows with more" not in project.run("--vlse").text
