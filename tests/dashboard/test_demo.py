from tests.support.demo import processes_in, running_demo
from tests.support.world import BIN


def test_the_demo_needs_no_account_and_leaves_nothing_even_if_it_is_killed(world):
    with running_demo(world, BIN / "thurbox") as (terminal, home):
        terminal.wait_for("storefront", "1. Yes", "$ make migrate")
        running = processes_in(home)
        assert len(running) > 10
        assert not any("TOKEN" in variables for variables in running)
