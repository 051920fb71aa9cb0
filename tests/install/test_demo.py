"""The demo, from a wheel in a virtual environment that holds nothing else."""

from tests.support.demo import running_demo


def test_the_installed_demo_shows_the_inbox_the_queue_and_usage(world, releases):
    releases.install(world, "uv tool install --python THIS SOURCE", "wheel", "old")
    with running_demo(world, world.home / ".local/bin/thurbox") as (terminal, home):
        terminal.wait_for("storefront", "1. Yes", "$ make migrate")
        terminal.press("5")
        terminal.wait_for("Apply the migration to the dev database", "May a coupon")
        terminal.press("6")
        terminal.wait_for("checkout-v2", "62%", "$")
        terminal.press("3", "Q")
        terminal.wait_for("Merge queue", "free-shipping", "test_a_small_order_pays_shipping")
        terminal.press("Escape")
        terminal.wait_until_gone("Merge queue")
        assert not (home / ".local/share/thurbox/thurbox-py.log").exists()
        terminal.press("q")
        terminal.wait_for_exit()
        assert terminal.value("pane_dead_status") == "0"
        assert not home.exists()
