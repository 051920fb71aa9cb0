"""`make demo`: the dashboard on throwaway repositories and scripted agents, in a scratch home."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.demo_work import BASE_FILES, add_work
from tests.support.world import BIN, World
from thurbox.ops.prompts.mail import send_message
from thurbox.ops.prompts.schedules import create_schedule
from thurbox.ops.sessions.creation import create_session
from thurbox.ops.sessions.ordering import mark_used
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.trust import trust_project
from thurbox.ops.tasks.lifecycle import create_task

AGENT = Path(__file__).with_name("demo_agent.py")
SOURCE = "".join(f"def handler_{n}(request):\n    return legacy.call({n})\n" for n in range(20))
REPOSITORIES = {
    "storefront": ["checkout.py", "cart.py", "search.py", "orders.py"],
    "billing-api": ["invoices.py", "webhooks.py", "tax.py"],
    "handbook": ["deploys.md"],
    "mobile-app": ["main.py"],
}
# Repository, name, lead, first prompt, the file it edits, how many lines, and how its turn ends.
CAST = [
    ("storefront", "checkout-v2", None, "Rebuild the checkout flow", "checkout.py", 148, "never"),
    ("storefront", "cart-totals", "checkout-v2", "Round totals per line", "cart.py", 23, "done"),
    ("storefront", "order-schema", "checkout-v2", "Add an order status", "orders.py", 41, "ask"),
    ("storefront", "search-typos", None, "Tolerate typos in search", "search.py", 67, "never"),
    ("billing-api", "retry-webhooks", None, "Retry failed webhooks", "webhooks.py", 35, "done"),
    ("billing-api", "vat-rates", None, "Load VAT rates by country", "tax.py", 12, "crash"),
    ("handbook", "deploy-guide", None, None, "deploys.md", 9, "done"),
]
# What the real terminal says of itself, which the scratch home must not hide.
TERMINAL_VARIABLES = ("TERM", "COLORTERM", "TERM_PROGRAM", "TERMINFO", "TERMINFO_DIRS", "TMUX")


def populate(world):
    """Returns the sessions by name."""
    arguments = json.dumps(["-IS", str(AGENT)])
    world.configure(
        "agents.toml",
        f'default = "demo"\n[[agents]]\nname = "demo"\ncommand = {json.dumps(sys.executable)}\n'
        f"args = {arguments}\nsignals = true",
    )
    world.configure("settings.toml", "admin = false")  # It needs a real agent.
    core, sessions = world.core, {}
    repos = {
        name: world.local.repo(f"code/{name}", files=dict.fromkeys(files, SOURCE))
        for name, files in REPOSITORIES.items()
    }
    world.local.commit(repos["storefront"], BASE_FILES)
    trust_project(core, repos["storefront"])
    for repo, name, lead, prompt, file, lines, ending in CAST:
        request = SessionRequest(name=name, repo_path=repos[repo], parent=lead, prompt=prompt)
        request.agent_arg = ["--file", file, "--lines", str(lines), "--ending", ending]
        request.worktree_branch = f"feat/{name}" if prompt else None
        sessions[name] = create_session(core, request).session
    request = SessionRequest(repo_path=repos["billing-api"], prompt="Email invoices as PDF")
    request.worktree_branch = "feat/pdf-invoices"
    request.agent_arg = ["--file", "invoices.py", "--lines", "54", "--ending", "never"]
    create_task(core, request, start=True)
    for prompt in ("Cache product images", "Remove the legacy coupon code"):
        create_task(core, SessionRequest(repo_path=repos["storefront"], prompt=prompt))
    create_schedule(core, sessions["deploy-guide"], "Check the guide's links", cron="0 9 * * 1-5")
    add_work(world, sessions["cart-totals"])
    body = "Totals are now rounded per line. The tests pass."
    send_message(core, sessions["checkout-v2"], "result", body, sender="cart-totals", wake=False)
    mark_used(sessions["order-schema"].id)
    return sessions


def is_settled(overview):
    sessions = overview.sessions.values()
    counted = all(session.added for session in sessions if session.base_branch)
    return counted and all(session.state != "starting" for session in sessions)


def main():
    terminal = {name: os.environ[name] for name in TERMINAL_VARIABLES if name in os.environ}
    for ending in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(ending, lambda *_: sys.exit(1))
    print("Starting some scripted agents in a scratch home. All of it goes when you quit.")
    with World() as world:
        populate(world)
        env = {**world.env, "COLORTERM": "", **terminal}
        return subprocess.call([BIN / "thurbox"], env=env, cwd=world.home)


if __name__ == "__main__":
    sys.exit(main())
