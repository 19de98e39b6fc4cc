"""The schema of the `data` block. Field docstrings become the published reference."""

import re
from datetime import date, datetime
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    model_validator,
)

from simulation.errors import format_suggestion
from simulation.settings import OneOrMore, Settings

_SECONDS_PER_UNIT = {"s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hr": 3600}
_SECONDS_PER_UNIT |= {"hour": 3600, "d": 86_400, "day": 86_400, "w": 604_800, "week": 604_800}


def parse_duration(duration: str) -> float:
    """Return `duration`, such as "10min", in seconds. Raise ValueError if it is invalid."""
    match = re.fullmatch(r" *(\d+\.?\d*) *([a-z]+?)s? *", duration.lower())
    if not match or match[2] not in _SECONDS_PER_UNIT or not 0 < float(match[1]) < 1e5:
        raise ValueError(f'Write a duration such as 10min, 1h or 1d; got "{duration}".')
    return float(match[1]) * _SECONDS_PER_UNIT[match[2]]


def _validate_timezone(name: str) -> str:
    valid_names = available_timezones()
    if name not in valid_names:
        raise ValueError(
            f'Unknown time zone "{name}".{format_suggestion(name, sorted(valid_names))}'
        )
    return name


def _format_date(value: Any) -> Any:
    return value.isoformat() if isinstance(value, date) else value


def _validate_duration(text: str) -> str:
    parse_duration(text)
    return text


Duration = Annotated[str, AfterValidator(_validate_duration)]
TimezoneName = Annotated[str, AfterValidator(_validate_timezone)]
SynthesisMethod = Literal["timevqvae", "doppelganger", "timegan"]
TrainingBudget = Literal["short", "paper"]
Percentage = Annotated[str, Field(pattern=r"^\d+\.?\d* ?%$")]


class RunningMean(Settings):
    """An exponentially weighted mean, with weights that sum to one."""

    alpha: float = Field(default=0.9, gt=0, le=1)
    """The weight of each hour, relative to the next."""
    hours: int = Field(default=3, ge=1, le=720)
    """The number of earlier hourly means to include."""


class Occupancy(Settings):
    """Occupancy is 0 where CO2 is at the outdoor level, or decays to it while the windows are
    closed, and otherwise 1."""

    outdoor: PositiveFloat | None = None
    """The CO2 level, in ppm, up to which a room is empty. Default: the 5th percentile of the
    measurements plus 100."""
    window: str | None = None
    """A column that is above zero while a window is open."""


class Derive(Settings):
    """A new column. It takes `clock`, `formula`, or `of` with one other key."""

    of: str | None = None
    """The source column."""
    daily: Literal["min", "max", "mean"] | None = None
    """A statistic of the day's measurements."""
    lag: Duration | None = None
    """The value at this time before the row, such as 2h."""
    mean: Duration | None = None
    """The mean over a window of this length that ends at the row."""
    running_mean: RunningMean | None = None
    """A weighted mean of the preceding hours."""
    occupancy: Occupancy | None = None
    """1 or 0, inferred from the CO2 level in `of`."""
    clock: Literal["hour", "weekday", "day_of_year"] | None = None
    """A component of the row's timestamp."""
    formula: str | None = None
    """An expression of other columns."""

    @model_validator(mode="after")
    def _validate_operation(self) -> Self:
        operation_keys = [key for key in type(self).model_fields if key != "of"]
        specified_keys = [key for key in operation_keys if getattr(self, key) is not None]
        if len(specified_keys) != 1:
            raise ValueError(f"Give one of {', '.join(operation_keys)}.")
        if bool(self.of) == bool(self.clock or self.formula):
            requirement = "takes no" if self.of else "needs a column in"
            raise ValueError(f"`{specified_keys[0]}` {requirement} `of`.")
        return self


class Sunlit(Settings):
    """Interpolate linearly across each period in which a sensor is in direct sunlight."""

    light: str
    """The column with the illuminance at the sensor."""
    above: float = 1000
    """The illuminance at which such a period starts."""
    before: Duration = "30min"
    """The interpolation starts this long before the period."""
    after: Duration = "1h"
    """The interpolation ends this long after the period."""


def _add_file_property(schema: dict[str, Any]) -> None:
    schema["properties"]["file"] = {
        "type": "string",
        "description": "Like `files`, for a single file.",
    }


class Files(Settings):
    model_config = ConfigDict(json_schema_extra=_add_file_property)

    files: OneOrMore[str] = []
    """Tables, with the wildcards * and []; or a sweep's series.parquet."""
    study: str | None = None
    """Instead of `files`: a study to simulate first. Its series are read with its parameters."""
    time: OneOrMore[str] = Field(default=[], max_length=6)
    """The time columns: one; a date and a time; or year, month, day, hour and minute. Compact,
    spreadsheet, Unix and EnergyPlus times are read."""
    dates: Literal["day-first", "month-first", "year-first"] | None = None
    """The order of the parts of ambiguous dates."""
    year: int | None = Field(default=None, ge=1900, le=2200)
    """The year of the first row of an EnergyPlus CSV file, whose times have none. Default: 2017."""
    timezone: TimezoneName | None = None
    """The time zone of timestamps that have none, such as Europe/Oslo. Days and hours are then in
    standard time."""
    rename: dict[str, str] = {}
    """Maps a header to its new name. Several headers may get the same name."""

    @model_validator(mode="before")
    @classmethod
    def _rename_file_key(cls, data: Any) -> Any:
        if isinstance(data, dict) and "file" in data and "files" not in data:
            return {"files" if key == "file" else key: value for key, value in data.items()}
        return data

    @model_validator(mode="after")
    def _validate_source(self) -> Self:
        if bool(self.files) == bool(self.study):
            raise ValueError("Give either `files` or `study`.")
        return self


class Join(Files):
    """Additional files. Their `time`, `dates`, `year`, `timezone` and `rename` default to those of
    `data`."""

    by: OneOrMore[str] = Field(min_length=1)
    """The join keys: `time`, or columns that both tables have, or both."""


class Transfer(Files):
    """Other data with the same columns, on which the models are only scored."""

    by: str | None = None
    """Score each value of this column separately."""


class Test(Settings):
    """The test set. Give either `group` or `after`."""

    group: OneOrMore[str] = []
    """The groups to test on."""
    after: Annotated[datetime, BeforeValidator(_format_date)] | None = None
    """The time from which to test."""

    @model_validator(mode="after")
    def _validate_criterion(self) -> Self:
        if bool(self.group) == bool(self.after):
            raise ValueError("Give either `group` or `after`.")
        return self


class Forecast(Settings):
    length: Duration
    """The length of a series, including its history and its horizon: 6 to 500 steps."""
    horizon: Duration
    """The length of the final part of a series, which is forecast."""
    thin: int = Field(default=1, ge=1, le=10_000)
    """The number of measurements per step."""
    start: str = Field(default="00:00", pattern=r"^([01]?\d|2[0-3]):[0-5]\d$")
    """A time of day at which a series starts, for `synthesize`, `augment` and `ablate`."""
    known_ahead: OneOrMore[str] = []
    """Inputs that are known over the horizon, such as a set-point."""
    synthesizer: SynthesisMethod | Literal["none"] = "timevqvae"
    """The method that generates the synthetic series that `run` may add."""
    budget: TrainingBudget = "short"
    """The synthesizer's training budget. `short` takes about half a minute on one core."""


class DataSettings(Files):
    group: str | None = None
    """The column that identifies a building or room. If there is no such column, each file's name
    is used."""
    missing: OneOrMore[str] = []
    """The strings that a logger writes for a missing measurement, such as ERR."""
    valid: dict[str, tuple[float, float]] = {}
    """By column: [low, high], outside which a measurement counts as missing."""
    sunlit: dict[str, Sunlit] = {}
    """By column: repair the measurements of a sensor in direct sunlight."""
    resample: Duration | None = None
    """Average over intervals of this length, such as 10min, 1h or 1d."""
    join: OneOrMore[Join] = []
    """Additional tables, such as the weather."""
    derive: dict[str, Derive] = {}
    """New columns, by name."""
    only: str | None = None
    """Keep the rows that meet this condition, such as "occupied == 1"."""
    inputs: OneOrMore[str] = []
    """The columns to predict from."""
    outputs: OneOrMore[str] = Field(min_length=1)
    """The columns to predict."""
    categories: OneOrMore[str] = []
    """Inputs whose numbers are category codes."""
    units: dict[str, str] = {}
    """The unit of each column. `deg` marks an angle."""
    classes: PositiveFloat | Annotated[list[float], Field(min_length=3)] | None = None
    """Predict the class of one output: the width of the classes, or their edges."""
    impute: Literal["best", "gan", "knn", "iterative", "interpolation", "mean", "none"] = "best"
    """How gaps are filled. `best` selects a method by its error on masked measurements."""
    accuracy: dict[str, NonNegativeFloat | Percentage] = {}
    """By column: the sensor's standard deviation, in its unit or such as 5%."""
    test: Test | None = None
    """The test set. Default: a fifth of four or more groups, or else the last fifth of the time."""
    transfer: Transfer | None = None
    """Other data, on which the models are only scored."""
    forecast: Forecast | None = None
    """Predict the output from its own recent measurements, and those of any inputs."""

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        for name, (low, high) in self.valid.items():
            if low >= high:
                raise ValueError(f"`valid` is [low, high]; got {[low, high]} for {name}.")
        if isinstance(self.classes, list) and sorted({*self.classes}) != self.classes:
            raise ValueError("The edges of the classes must be strictly increasing.")
        if self.classes and len(self.outputs) > 1:
            raise ValueError("`classes` takes one output. Make each room a group, or a study.")
        if self.forecast:
            if len(self.outputs) > 1:
                raise ValueError("`forecast` takes one output. Make each room a group, or a study.")
            invalid_keys = self.model_fields_set & {"classes", "impute", "accuracy", "transfer"}
            if invalid_keys:
                raise ValueError(f"`{min(invalid_keys)}` does not apply to a forecast.")
            if missing_inputs := {*self.forecast.known_ahead} - {*self.inputs}:
                raise ValueError(
                    f"{min(missing_inputs)} is known ahead, so it must be among the `inputs`."
                )
        if self.test and self.test.group and not self.group:
            raise ValueError("`test.group` needs `group`.")
        if self.resample:
            interval = parse_duration(self.resample)
            if interval < 86_400 and 86_400 % interval:
                raise ValueError("`resample` must divide a day.")
        needs_time = (
            self.resample
            or self.forecast
            or self.sunlit
            or (self.test and self.test.after)
            or any(not step.formula for step in self.derive.values())
            or any("time" in join.by for join in self.join)
        )
        if needs_time and not self.has_time:
            raise ValueError("Name the columns with the date and time in `time`.")
        return self

    @property
    def has_time(self) -> bool:
        """Whether the rows have timestamps."""
        return bool(self.time) or self.is_simulated_series

    @property
    def is_simulated_series(self) -> bool:
        """Whether the data are the series of a sweep."""
        return bool(self.study) or all(name.endswith("series.parquet") for name in self.files)
