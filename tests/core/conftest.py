from tests.support.fixtures import anywhere, fleet, pulse

__all__ = ["anywhere", "fleet", "pulse"]
