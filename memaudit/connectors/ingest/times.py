"""Parses timestamps of many formats into UTC, whatever the local zone."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import duckdb
import polars as pl
import pyarrow as pa

from memaudit.connectors.ingest.columns import as_text, evaluate
from memaudit.errors import MemauditError
from memaudit.snapshot import sql
from memaudit.snapshot.schema import INSTANT
from memaudit.store.values import NO_TIME

DateOrder = Literal["dmy", "mdy"]

_UTC = pl.Datetime("us", "UTC")
_EARLIEST, _LATEST = datetime(1971, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)

_YEAR_LAST = r"^(\d{1,2})[/.-](\d{1,2})[/.-](\d{4}|\d\d)\b,?"
# -u: Polars' \d otherwise takes the digits of every script, which it then cannot convert.
_ISO = (
    r"(?i-u)^(?<year>\d{4})[/.-](?<month>\d\d?)[/.-](?<day>\d\d?)"
    r"(?:[T ]+(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?"
    r"\s*(?<half>[ap]m)?"
    r"\s*(?:(?<utc>Z|UTC|GMT)"
    r"|(?:UTC|GMT)?(?<sign>[+-])(?<hours>[01]\d|\d):?(?<minutes>[0-5]\d)?(?: \w+)?)?)?$"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    "(?<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_WEEKDAY = r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_DAY, _YEAR = r"(?<day>[0-9]{1,2})(?:st|nd|rd|th)?", "(?<year>[0-9]{4})"
_CLOCK = r"(?:,? +(?:at )?(?<clock>[0-9][^(]*?)(?: \(.*\))?)?$"
# RFC 2822 and spreadsheets; American prose and JavaScript; asctime and git.
_NAMED_MONTHS = (
    rf"{_WEEKDAY}{_DAY}[ -]{_MONTH},?[ -]{_YEAR}{_CLOCK}",
    rf"{_WEEKDAY}{_MONTH} +{_DAY},? {_YEAR}{_CLOCK}",
    rf"{_WEEKDAY}{_MONTH} +{_DAY} (?<clock>[0-9:]+(?: UTC)?) {_YEAR}(?<zone> [+-][0-9]{{4}})?$",
)
# The zones that RFC 2822 defines. Elsewhere the same letters can mean another.
_RFC_2822 = r"^[A-Z][a-z]{2}, [0-9]"
_RFC_ZONES = {
    " UT": " +0000",
    " EDT": " -0400",
    " EST": " -0500",
    " CDT": " -0500",
    " CST": " -0600",
    " MDT": " -0600",
    " MST": " -0700",
    " PDT": " -0700",
    " PST": " -0800",
}
# A spreadsheet's days since 1899, from 2009 to 2063.
_SERIAL = r"^[45][0-9]{4}(?:[.,][0-9]+)?$"
_NUMBER = r"^\d+(?:\.\d+)?(?:[eE]\+?\d+)?$"


@dataclass(frozen=True)
class Calendar:
    """The time zone and date order to assume where a timestamp gives none."""

    timezone: str = "UTC"
    date_order: DateOrder | None = None

    def __post_init__(self) -> None:
        try:
            ZoneInfo(self.timezone)
            if self.timezone != "UTC":
                sql.connect(self.timezone).close()
        except (ZoneInfoNotFoundError, ValueError, OSError, duckdb.Error):
            raise MemauditError(
                f"Unknown time zone {self.timezone!r}. Use a name such as UTC or Europe/Berlin."
            ) from None
        if self.date_order not in (None, "dmy", "mdy"):
            raise MemauditError(f"Unknown date order {self.date_order!r}. Use dmy or mdy.")

    def instants(self, values: pl.Series) -> tuple[pl.Series, bool]:
        """The instants (null where unreadable), and whether the zone had to be assumed."""
        if isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone:
            return _plausible(values.dt.convert_time_zone("UTC").cast(_UTC)), False
        text = as_text(values)
        try:  # Nearly every store writes ISO 8601 with an offset, which Arrow reads fastest.
            return _plausible(pl.Series(text.to_arrow().cast(INSTANT))), False
        except pa.ArrowInvalid:
            text = self._year_first(text.str.strip_chars(), values.name)
        text = _from_serials(_numbered_months(text))
        parts = text.str.extract_groups(_ISO).struct.unnest()
        wall, offset = parts.select(_wall_clock(), _offset()).get_columns()
        naive = pl.select(pl.when(offset.is_null()).then(wall)).to_series()
        instants = pl.select(
            pl.coalesce(
                (wall - offset).dt.replace_time_zone("UTC"),
                evaluate("v::TIMESTAMPTZ", naive, self.timezone).dt.convert_time_zone("UTC"),
                _from_number(pl.lit(text)),
            )
        ).to_series()
        return _plausible(instants), naive.is_not_null().any()

    def _year_first(self, text: pl.Series, column: str) -> pl.Series:
        text = text.str.replace(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", "${1}-${2}-${3}")
        examples = text.filter(text.str.contains(_YEAR_LAST))
        if examples.is_empty():
            return text
        if self.date_order is None:
            example = re.split(r"[ ,T]", examples[0])[0]
            raise MemauditError(
                f"{column} has dates such as {example}: is the day or the month first? "
                "Say which with --date-order dmy or --date-order mdy."
            )
        order = "${3}-${2}-${1}" if self.date_order == "dmy" else "${3}-${1}-${2}"
        text = text.str.replace(r"^(\d{1,2}[/.-]\d{1,2}[/.-])(\d\d)\b", "${1}20${2}")
        return text.str.replace(_YEAR_LAST, order)


def _numbered_months(text: pl.Series) -> pl.Series:
    if not text.str.contains(f"(?i){'|'.join(_MONTHS)}").any():
        return text
    is_rfc = (text.str.contains(_RFC_2822) & ~text.str.ends_with("UTC")).fill_null(False)
    text = text.str.replace_many(_RFC_ZONES).zip_with(is_rfc, text)
    numbers = {name: str(number) for number, name in enumerate(_MONTHS, 1)}
    month = pl.col("month").str.head(3).str.to_lowercase().replace(numbers)
    date = pl.format("{}-{}-{}", "year", month, "day")
    clock = pl.concat_str(pl.col("^(?:clock|zone)$"), ignore_nulls=True)
    for pattern in _NAMED_MONTHS:
        parts = text.str.extract_groups(pattern).struct.unnest()
        text = parts.select((date + " " + clock).str.strip_chars()).to_series().fill_null(text)
    return text


def _from_serials(text: pl.Series) -> pl.Series:
    """Spreadsheet serial dates, only if every value is one: alone, such a number is ambiguous."""
    is_serial = text.str.contains(_SERIAL)
    if not is_serial.any() or not (is_serial | text.str.contains(NO_TIME)).all():
        return text
    days = pl.when(is_serial).then(text.str.replace(",", ".")).cast(pl.Float64)
    milliseconds = ((days - 25_569) * 86_400).round().cast(pl.Int64) * 1000
    return pl.select(milliseconds.cast(pl.Datetime("ms")).dt.to_string("%F %T")).to_series()


def _wall_clock() -> pl.Expr:
    half, hour = pl.col("half").str.to_lowercase(), pl.col("hour").cast(pl.Int32).fill_null(0)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + (half == "pm") * 12)
    minute, second = pl.col("minute").fill_null("00"), pl.col("second").fill_null("00")
    fraction = pl.col("fraction").fill_null("").str.pad_end(6, "0").str.head(6)
    spelled = pl.format(
        "{}-{}-{} {}:{}:{}.{}", "year", "month", "day", hour, minute, second, fraction
    )
    return spelled.str.to_datetime("%Y-%m-%d %H:%M:%S%.6f", strict=False).alias("wall")


def _offset() -> pl.Expr:
    minutes = pl.col("hours").cast(pl.Int32) * 60 + pl.col("minutes").cast(pl.Int32).fill_null(0)
    signed = pl.when(pl.col("sign") == "-").then(-minutes).otherwise(minutes)
    return pl.duration(minutes=pl.when(pl.col("utc").is_not_null()).then(0).otherwise(signed))


def _from_number(text: pl.Expr) -> pl.Expr:
    """Julian days, or seconds to nanoseconds since 1970. For real dates the ranges are disjoint."""
    number = (
        pl.when(text.str.contains(_NUMBER) & ~text.str.contains(NO_TIME))
        .then(text)
        .cast(pl.Float64, strict=False)
    )
    microseconds = (
        pl.when(number.is_between(2.44e6, 2.5e6))
        .then(((number - 2_440_587.5) * 86_400e3).round() * 1e3)
        .when(number.is_between(1e8, 1e11))
        .then(number * 1e6)
        .when(number.is_between(1e11, 1e14))
        .then(number * 1e3)
        .when(number.is_between(1e14, 1e17))
        .then(number)
        .when(number.is_between(1e17, 1e19))
        .then(number / 1e3)
    )
    return microseconds.round().cast(pl.Int64).cast(_UTC)


def _plausible(instants: pl.Series) -> pl.Series:
    return pl.select(pl.when(instants.is_between(_EARLIEST, _LATEST)).then(instants)).to_series()
