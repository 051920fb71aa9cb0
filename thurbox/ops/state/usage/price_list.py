"""A program that prices answers: for each line of JSON that lists some, it prints one of prices."""

import json
import sys
import warnings
from datetime import UTC, datetime


def price(model: str, at: int, speed: str | None, counts: dict[str, int]) -> list[int | None]:
    """An answer's cost in nanodollars, and its model's context size. None for what is unknown."""
    from genai_prices import Usage, calc_price

    try:
        priced = calc_price(
            Usage(**counts),
            model,
            genai_request_timestamp=datetime.fromtimestamp(at / 1000, UTC),
            price_context={"speed": speed} if speed else None,
        )
    except (LookupError, ValueError):
        return [None, None]
    return [round(priced.total_price * 10**9), priced.model.context_window]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        print(json.dumps([price(*answer) for answer in json.loads(line)]), flush=True)
