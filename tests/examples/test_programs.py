"""The Python, C++ and C# examples, built and run as their readers would."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from embedding import EXAMPLES, assert_reports, toolchain

CASES = [(language, kind) for language in ("python", "cpp") for kind in ("plain", "fixed", "input")]
CASES += [("csharp", "input"), ("german_csharp", "input")]


def runner(*command, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return lambda *arguments, **options: subprocess.run(
        [*command, *arguments], env=environment, capture_output=True, encoding="utf-8", timeout=300, **options
    )


def build(done):
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def python():
    return runner(sys.executable, EXAMPLES / "python/classify.py")


@pytest.fixture(scope="module")
def cpp(tmp_path_factory):
    native, folder, cmake = toolchain("RAMANKIT_NATIVE"), tmp_path_factory.mktemp("cpp"), runner("cmake")
    build(cmake(EXAMPLES / "cpp", "-B", folder, f"-DCMAKE_PREFIX_PATH={native}", "-DCMAKE_CXX_FLAGS=-Wall -Werror"))
    build(cmake("--build", folder))
    return runner(folder / "classify")


@pytest.fixture(scope="module")
def dotnet(tmp_path_factory):
    """Gives the built example, to run under a locale."""
    libraries, folder = Path(toolchain("RAMANKIT_NATIVE"), "lib"), tmp_path_factory.mktemp("csharp")
    shutil.copytree(EXAMPLES / "csharp", folder / "source")
    quiet = {"DOTNET_CLI_TELEMETRY_OPTOUT": 1, "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "true"}
    sdk = runner(libraries / "dotnet/dotnet", DOTNET_CLI_HOME=folder, DOTNET_GENERATE_ASPNET_CERTIFICATE=0, **quiet)
    build(sdk("build", folder / "source", "-o", folder / "out", "--disable-build-servers", "-warnaserror"))
    command = libraries / "dotnet/dotnet", folder / "out/Classify.dll"
    return lambda locale: runner(*command, LD_LIBRARY_PATH=libraries, LC_ALL=locale)


@pytest.fixture
def csharp(dotnet):
    return dotnet("en_US.UTF-8")


@pytest.fixture
def german_csharp(dotnet):
    return dotnet("de_DE.UTF-8")


@pytest.mark.parametrize(("language", "kind"), CASES)
def test_it_matches_the_reference_and_the_classifier(request, files, expected, language, kind):
    program, model = request.getfixturevalue(language), files / f"{kind}.onnx"
    checked = program(model, "--check", files / f"{kind}.txt")
    assert (checked.returncode, checked.stdout, checked.stderr) == (0, "15 spectra match the reference\n", "")
    for name, prediction in zip(["known.csv", "german.csv", "foreign.csv"], [expected[0], *expected], strict=True):
        output = program(model, files / name, check=True).stdout
        assert_reports(output, prediction)
        assert ("novelty 0," in output) == (language == "german_csharp")


@pytest.mark.parametrize(("language", "kind"), [("python", "plain"), ("cpp", "plain"), ("csharp", "input")])
def test_bad_input_gets_an_error_and_no_label(request, files, language, kind):
    program, model = request.getfixturevalue(language), f"{kind}.onnx"
    spectra = ["flat.csv", "narrow.csv", "holed.csv", "wide.csv", "absent.csv"]
    for arguments in [*([model, name] for name in spectra), ["known.csv", "known.csv"]]:
        done = program(*arguments, cwd=files)
        assert (done.returncode, done.stdout, done.stderr[:6]) == (1, "", "error:"), arguments
    done = program("input.onnx", "--check", "wrong.txt", cwd=files)
    assert (done.returncode, done.stderr) == (1, "error: novelty differs from the reference\n")


@pytest.mark.parametrize("language", ["python", "cpp"])
def test_it_resamples_as_the_metadata_says(request, files, by_method, language):
    for model, prediction in by_method.items():
        assert_reports(request.getfixturevalue(language)(model, files / "fine.csv", check=True).stdout, prediction)


@pytest.mark.parametrize("language", ["python", "cpp", "csharp"])
def test_it_gives_the_cause_and_the_components(request, files, identified, language):
    program = request.getfixturevalue(language)
    for model, answers in identified.items():
        for spectrum, prediction in answers.items():
            assert_reports(program(model, spectrum, check=True).stdout, prediction, with_cause=model.stem != "old")
        if model.stem != "old":
            program(model, "--check", model.with_suffix(".txt"), check=True)
    assert "invalid (range)" in program(files / "input.onnx", files / "narrow.csv").stderr


def test_the_released_example_takes_the_new_files(released_examples, identifiers, identified):
    program = runner(sys.executable, released_examples / "python/classify.py", PYTHONUTF8=1)
    for model in identifiers:
        program(model, "--check", model.with_suffix(".txt"), check=True)
        for spectrum, prediction in identified[model].items():
            assert program(model, spectrum, check=True).stdout.startswith(prediction.label or "unknown")
