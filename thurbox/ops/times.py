"""Reading the durations, times and cron expressions that users write."""

import io
import os
import re
import struct
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo

from thurbox.errors import UsageError

_UNITS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000, "w": 604_800_000}
_CRON_WORDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
MAX_WHEN_CHARACTERS = 200
_DEFAULT_SUMMER = ",M3.2.0,M11.1.0"  # for a POSIX rule that names a summer time but no dates
_LONGEST_MS = 1000 * 365 * _UNITS["d"]


def parse_duration(text: str) -> int:
    """Read 90s, 10m, 1h30m or 3d as milliseconds."""
    part = r"(\d{1,12}(?:\.\d+)?) ?(ms|[smhdw]) ?"
    if len(text) > MAX_WHEN_CHARACTERS or not re.fullmatch(f"({part})+", text.strip()):
        raise UsageError(f"{text!r} is not a duration; write one like 90s, 10m, 1h30m or 3d")
    total = sum(float(number) * _UNITS[unit] for number, unit in re.findall(part, text))
    return round(min(total, _LONGEST_MS))  # SQLite's integers are not endless.


def parse_time(text: str) -> int:
    """Read the next 9:30, an ISO time (local by default) or a number as Unix milliseconds."""
    try:
        if re.fullmatch(r"\d\d?:\d\d", text):
            moment = datetime.combine(date.today(), datetime.strptime(text, "%H:%M").time())
            text = (moment + timedelta(days=moment <= datetime.now())).isoformat()
        is_number = text.isascii() and text.isdigit()
        return int(text) if is_number else round(datetime.fromisoformat(text).timestamp() * 1000)
    except (ValueError, OverflowError):
        raise UsageError(
            f"{text!r} is not a time; write one like 9:30 or 2030-01-31T09:30, or Unix milliseconds"
        ) from None


def parse_past(text: str) -> int:
    """Read a time that has passed: a duration ago, the last 9:30, or what `parse_time` reads."""
    with suppress(UsageError):
        return round(datetime.now().timestamp() * 1000) - parse_duration(text)
    try:
        moment = parse_time(text)
    except UsageError:
        advice = "write one like 2h, 9:30 or 2030-01-31T09:30, or Unix milliseconds"
        raise UsageError(f"{text!r} is not a time; {advice}") from None
    if re.fullmatch(r"\d\d?:\d\d", text):
        return round((datetime.fromtimestamp(moment / 1000) - timedelta(days=1)).timestamp() * 1000)
    return min(moment, _LONGEST_MS)


def time_zone(variable: str | None) -> tzinfo:
    """The zone that a value of TZ means, read as tzset(3) reads it. None is the system's own."""
    from zoneinfo import TZPATH, ZoneInfo

    name = "/etc/localtime" if variable is None else variable.removeprefix(":")
    for path in (os.path.join(folder, name) for folder in (*TZPATH, "/")):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return ZoneInfo.from_file(file)
    # Otherwise it is a POSIX rule, such as CET-1CEST,M3.5.0,M10.5.0/3. zoneinfo reads one only at
    # the end of a zone's file (RFC 8536), so it gets a file that holds nothing else.
    header = struct.pack(">4sc15x6l", b"TZif", b"2", 0, 0, 0, 0, 0, 0)
    for rule in (name, name + _DEFAULT_SUMMER):
        with suppress(ValueError):
            return ZoneInfo.from_file(io.BytesIO(b"%b%b\n%b\n" % (header, header, rule.encode())))
    return UTC


def next_time(cron: str, zone: str | None, after: int) -> int | None:
    """The first time after `after` at which a cron expression comes true, if there is one."""
    from cronsim import CronSim, CronSimError

    cron = _CRON_WORDS.get(cron.strip(), cron)
    if len(cron) > MAX_WHEN_CHARACTERS:
        raise UsageError(f"not a cron expression: the limit is {MAX_WHEN_CHARACTERS} characters")
    if len(cron.split()) != 5:
        raise UsageError(
            f"{cron!r} is not a cron expression; write five fields, like '0 9 * * 1-5'"
        )
    try:
        times = CronSim(cron, datetime.fromtimestamp(after / 1000, time_zone(zone)))
        # In the hour that repeats when clocks go back, the first answer can lie in the past.
        return next((ms for t in times if (ms := round(t.timestamp() * 1000)) > after), None)
    except CronSimError as error:
        raise UsageError(f"{cron!r} is not a cron expression: {str(error).lower()}") from None
    except (ValueError, OSError) as error:
        raise UsageError(f"the local time zone cannot be read ({error}); check TZ") from None
