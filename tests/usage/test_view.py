from tests.support.operator import dashboard
from tests.support.spending import answer
from thurbox.store.database import DAY, now


async def test_the_view_the_header_and_the_details_follow_a_turn(claude):
    claude.world.configure("settings.toml", "daily_budget_usd = 3")
    cheap, dear = claude.begun("cheap"), claude.begun("[b]dear")
    claude.add(cheap, answer(100_000, at=now() - 3 * DAY))
    claude.hit_limit(cheap, now() + DAY)
    async with dashboard(claude.core, size=(140, 40)) as operator:
        await operator.sees("claude 5h 100%")
        await operator.press("6")
        await operator.sees("Today $0.00 of $3.00", "$0.30 in all", "Quota")

        claude.add(dear, answer(output=150_000), answer(output=50_000))
        claude.turn(dear, "another")
        await operator.sees("Today $3.00 of $3.00", "$3.30 in all", "reached the daily budget")
        assert operator.screen.index("[b]dear") < operator.screen.rindex("cheap")

        await operator.resize(50, 20)
        await operator.press("b")
        await operator.sees("Dearest sessions · today", "$3.00 in all", "today")
        await operator.press("h")
        await operator.sees("Dearest models", "claude-sonnet-4-5")
        await operator.press("l")
        await operator.sees("Dearest sessions", "[b]dear")
        await operator.resize(140, 40)
        await operator.press("enter", "i")
        await operator.sees("$3.00", "25%")
        assert operator.selected == "[b]dear"
