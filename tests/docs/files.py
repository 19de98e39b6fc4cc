"""Write the input files that the manual's examples refer to."""

import shutil
import sys

import numpy as np
import pandas as pd

from tests.support import CLASSROOM_DIRECTORY, get_bundled_weather_path
from tests.sweeps.scaffolding.test_generator import format_parameter_xml

_SOLVER = """#!{python}
import json
json.dump({{"pressure": float(open("0/U").read()) ** 2 / 2}}, open("out.json", "w"))
"""


def write_user_files(directory):
    _write_models(directory)
    _write_tables(directory)
    _write_logs(directory)


def _write_models(directory):
    model = "".join(path.read_text() for path in sorted(CLASSROOM_DIRECTORY.glob("*.idf")))
    model += "GasEquipment, Cooker, Classroom, Lessons, EquipmentLevel, 500;"
    for name in ("school.idf", "model.idf"):
        (directory / name).write_text(model.replace("Polystyrene", "Wall Insulation"))
    (directory / "tagged.idf").write_text(model.replace("Any, 20;", "Any, @@heat@@;"))
    (directory / "project.jep").write_text(
        '<java><object class="jeplus.JEPlusProject">'
        '<void property="IDFTemplate"><string>tagged.idf</string></void>'
        '<void property="weatherFile"><string>site.epw</string></void>'
        f"{format_parameter_xml('P1', '@@heat@@', '[18:1:22]')}</object></java>"
    )
    for name in ("site", "sydney", "newcastle"):
        shutil.copy(get_bundled_weather_path(), directory / f"{name}.epw")
    solver = {"0/U": "@@speed@@", "constant/mesh.msh": ""}
    solver["bin/simpleFoam"] = _SOLVER.format(python=sys.executable)
    for name, text in solver.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(text)
    (directory / "bin" / "simpleFoam").chmod(0o755)


def _write_tables(directory):
    runs = pd.DataFrame(np.random.default_rng(0).random((60, 3)), columns=list("abc"))
    runs = runs.assign(y=runs.a + runs.b**2, z=runs.a * runs.c, w=runs.b - runs.c)
    runs.to_csv(directory / "runs.csv", index=False)
    runs[["a", "b", "y"]].set_axis(["in:a", "in:b", "out:y"], axis=1).to_csv(
        directory / "data.csv", index=False
    )
    jobs = pd.DataFrame({"Job_ID": runs.index, "WeatherFile": "a.epw", "ModelFile": "m.imf"})
    jobs.assign(**{"@@a@@": runs.a, "@@b@@": runs.b, "Message": "Completed", "c0": runs.y}).to_csv(
        directory / "AllCombinedResults.csv", index=False
    )


def _write_logs(directory):
    random = np.random.default_rng(0)
    times = pd.date_range("2024-05-01", "2024-05-13", freq="min")
    hours = np.arange(len(times)) / 60
    outdoor = 20 + 5 * np.sin(hours * np.pi / 12) + 4 * np.sin(hours / 50)
    indoor = 12 + outdoor / 2 + random.normal(0, 0.02, len(times))
    log = pd.DataFrame({"timestamp": times, "air": indoor, "outdoor": outdoor, "set_point": 21})
    log["set_point"] += (hours // 4) % 3
    log.to_csv(directory / "log.csv", index=False)
    today = log.tail(600)
    today.assign(air=today["air"][:-40]).to_csv(directory / "today.csv", index=False)

    timestamps = pd.DataFrame({"Date": times.date, "Time": times.time})
    weather = timestamps.assign(outdoor=outdoor, humidity=60 + 20 * np.cos(hours / 7))
    weather[::60].to_csv(directory / "weather.csv", index=False)
    (directory / "logs").mkdir()
    for offset, name in enumerate("abcd"):
        home = timestamps.assign(**{"Temperature(C)": indoor + offset / 10, "open": 0, "lux": 200})
        home = home.assign(co2=np.where(hours % 24 < 16, 900 + hours % 24, 400))[::10]
        home.loc[home.index[50:53], "Temperature(C)"] = np.nan
        home.to_csv(directory / "logs" / f"{name}_data.csv", index=False)
