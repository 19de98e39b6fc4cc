"""Run the manual's code blocks in spec, with reduced budgets and run periods.

A YAML block with a `name` is study.yaml; any other is added to the study that its page is about.
"""

import json
import os
import re
import shutil
import sys

import jsonschema
import pytest
from ruamel.yaml import YAML

from sweeps.analysis.synthesis import TrainedSynthesizer
from sweeps.study.loader import read_study
from tests.docs.files import write_user_files
from tests.docs.pages import PAGES, list_code_blocks, parse_commands
from tests.processes import fetch_url, find_free_port, run_cli, start_cli, wait_for_address
from tests.support import CLASSROOM_DIRECTORY, ROOT, call_cli

SCHEMA = json.loads((ROOT / "docs" / "study.schema.json").read_text())
STUDY_DIRECTORIES = {"decisions": "demo", "adaptive": "demo", "tutorial": "school"}
EXCLUDED_PAGES = ("cluster", "benchmarks")  # in tests/cluster, and in benchmarks/
INSTALLERS = ("make", "python3.14", "pip")  # in tests/test_installation.py
REDUCED_OPTIONS = {
    "train": ["--trials=2"],
    "architecture": ["--repeats=2"],
    "augment": ["--runs=2"],
}
SERVER_PATHS = {"ui": "/", "app": "/", "serve": "/ping"}
PERIODS = {"classroom": ["04-20", "04-26"], "school": ["05-15", "05-21"]}
BILLED_PERIOD = ["01-14", "03-16"]  # in decisions.md
README, *OTHER_PAGES = (p for p in PAGES if p.stem not in EXCLUDED_PAGES and list_code_blocks(p))

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("ray_running")]


def parse_yaml(text):
    return YAML(typ="safe").load(text)


def write_reduced_study(study, path):
    jsonschema.validate(study, SCHEMA)
    study["search"] = study.get("search", {}) | {"trials": 2}
    if study["name"] in PERIODS:
        has_bills = "observed" in study.get("calibrate", {})
        study["simulator"]["period"] = BILLED_PERIOD if has_bills else PERIODS[study["name"]]
    if "simulator" in study:
        design = study.get("design", {})
        sample_count = 14 if study["simulator"]["kind"] == "layout" else 40
        reduced_size = {"samples": sample_count} if "samples" in design else {"budget": 24}
        study["design"] = design | reduced_size
    for block, budget in {"optimize": 8, "calibrate": 15}.items():
        if "simulator" in study:
            study[block] = study.get(block, {}) | {"budget": budget}
    with path.open("w") as file:
        yaml = YAML(typ="safe")
        yaml.sort_base_mapping_type_on_output = False
        yaml.dump(study, file)


class PageRunner:
    def __init__(self, page, directory):
        self.directory = directory
        self.study = directory / STUDY_DIRECTORIES.get(page.stem, "") / "study.yaml"

    def run_block(self, language, text):
        if language == "sh":
            for program, *arguments in parse_commands(text):
                assert program in ("bemsweep", *INSTALLERS)
                if program == "bemsweep":
                    self.run_command(*arguments)
        elif language == "yaml":
            self.add_study_block(parse_yaml(text))
        elif language == "csv":
            (self.study.parent / "bills.csv").write_text(text)
        elif file_name_match := re.match(r"# (\w+\.py)\n", text):
            (self.directory / file_name_match[1]).write_text(text)
        elif language == "python" and "import sweeps" in text:
            exec(text, {})
        elif language == "python":
            run_cli("-c", text, cwd=self.directory, program=sys.executable)

    def add_study_block(self, block):
        study = block if "name" in block else parse_yaml(self.study.read_text())
        for key in ("parameters", "outputs", "data"):
            block |= {key: study[key] | block[key]} if key in block else {}
        write_reduced_study(study | block, self.study)
        if "data" in study:
            self.run_command("check", self.study)
        elif block.keys() & {"simulator", "parameters", "outputs"}:
            self.run_command("simulate", self.study, "--design=1")
        else:
            read_study(self.study)

    def run_command(self, name, *arguments):
        if name in SERVER_PATHS:
            with start_cli(
                name, *arguments, f"--port={find_free_port()}", cwd=self.directory
            ) as server:
                page = wait_for_address(server, self.directory) + SERVER_PATHS[name]
                assert fetch_url(page).status == 200
            return
        reduced_budget = ["--budget=28"] if "--budget" in arguments else []
        call_cli(name, *arguments, *REDUCED_OPTIONS.get(name, ()), *reduced_budget)
        if name == "init":
            path = self.directory / arguments[0] / "study.yaml"
            write_reduced_study(parse_yaml(path.read_text()), path)


def run_page(page, directory):
    runner = PageRunner(page, directory)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        patch.setenv("PATH", str(directory / "bin"), prepend=os.pathsep)
        patch.setenv("BROWSER", "true")
        for block in list_code_blocks(page):
            runner.run_block(*block)


@pytest.fixture(autouse=True)
def short_synthesizer_training(monkeypatch):
    """A real training, but only up to its first checkpoint."""

    def train_briefly(spec, seconds, checkpoint=None):
        result = spec.create_trainer().resume_training({}, 0)
        samples = TrainedSynthesizer(spec, result).sample_with_real_trends(64, spec.seed)
        return result | {"done": 1.0, "fault": "", "judged": samples}

    monkeypatch.setattr("sweeps.analysis.synthesis._advance_training", train_briefly)


@pytest.fixture(scope="module")
def readme_directory(tmp_path_factory, ray_running):
    write_user_files(directory := tmp_path_factory.mktemp("reader"))
    run_page(README, directory)
    shutil.copy(directory / "workspace" / "classroom" / "results.csv", directory / "designs.csv")
    return directory


def test_readme_commands_write_predictions(readme_directory):
    assert (readme_directory / "predictions.csv").read_text().count("\n") == 1 + 40


@pytest.mark.parametrize("page", OTHER_PAGES, ids=lambda page: page.stem)
def test_page_examples_run(page, readme_directory, tmp_path):
    run_page(page, shutil.copytree(readme_directory, tmp_path / "reader"))


@pytest.mark.parametrize(
    "path",
    sorted(CLASSROOM_DIRECTORY.parent.glob("*/*.yaml")),
    ids=lambda p: f"{p.parent.name}/{p.name}",
)
def test_json_schema_accepts_example_and_rejects_misspelled_key(path):
    jsonschema.validate(parse_yaml(text := path.read_text()), SCHEMA)
    if "field:" in text:
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(parse_yaml(text.replace("field:", "feild:")), SCHEMA)
