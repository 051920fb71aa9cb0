import itertools
import json
import shlex
import subprocess
import sys
from statistics import median

from tests.benchmarks import crowd
from tests.benchmarks.figures import Figure, benchmark
from tests.benchmarks.fleet import LIGHT_AGENT, Bare, Thurbox, timed
from tests.support.world import World

PEEWEE = "import peewee"
# Every verb that needs no terminal, network, box or real agent. NAME= keeps a result for {NAME},
# and a line that starts with + prepares the next and is not timed.
TOUR = """
session create --name it --worktree-branch it
+ session wait it
session list
session list --text
session get it
session capture it
session explain it
session wait it
session send it 'sh echo value = 2 >app.py' --wait
session exec it -- true
session loop it --check true
session send agent-001 hello
session keys agent-001 Enter
session signal --session it --state blocked
queued= session send it later
prompt list
prompt list it
prompt edit {queued[prompt_id]} sooner
prompt release {queued[prompt_id]}
prompt cancel {queued[prompt_id]}
+ session signal --session it --state done
letter= message send --to it --from agent-001 --kind note --body hello --no-wake
message reply {letter[message_id]} --body thanks
message inbox --for it --claim
message prune
later= schedule create --session it --command hello --cron @daily
schedule list
schedule get {later[id]}
schedule cancel {later[id]}
watch --after 0 --timeout 0
review list
review show it
review check it
remark= review comment it app.py:1 Why?
review comments it
review uncomment {remark[id]}
review send-back it Good.
+ session wait it
saved= session checkpoints it
review discard it
review undo it
session revert it --to {saved[0][id]}
+ review undo it
review read it app.py
review drop it app.py
+ review undo it
session base it main
review approve it --merge
review queue --all
review log it
service start it web
service list
service logs it web
service stop it web
+ session create --name talk --agent claude --worktree-branch talk
+ session send talk 'RUN echo hello' --wait
asked= question list
question answer {asked[0][id]} allow
+ session wait talk --for done
session snooze talk
search hello
digest
usage
quota
session sleep talk
session wake talk
session sync agent-000
session rename it that
session fork that --name twin
+ session wait twin
session stop twin
session restart twin
+ session wait twin
session delete twin
session restore twin
+ session delete twin --force
session delete that --force
session list --deleted
session purge that --yes
session delete --merged
task= task create --prompt 'Fix the till'
task show {task[id]}
task edit {task[id]} --title till
task run {task[id]}
+ session wait till
task new --title door
+ session wait door
tried= task new --attempt standin --attempt standin --prompt 'sh echo $$ >idea'
+ session wait {tried[attempts][0]} {tried[attempts][1]} --for done
task compare {tried[id]}
task diff {tried[id]} {tried[attempts][0]} {tried[attempts][1]}
task pick {tried[id]} {tried[attempts][0]}
task unpick {tried[id]}
task list
task remove {task[id]}
project create shop
project update shop --name store
project list
project delete store
project restore store
project trust
request list
role add dev
role edit dev --description Codes
role get dev
role list
role remove dev
mcp-server list
skill list
agent list
host list
host check local
containerfile list
vm list
vm-image list
editor set vi
editor get
config validate
config show
doctor
lead-skill show
completion bash
version
"""
_TELLING = ("--text", "--wait", "--force", "--deleted", "--merged", "--attempt")


def medians_ms(*works, runs=11):
    """Taking turns, so that all meet the same load. The first run warms the caches."""
    rounds = [[timed(work) for work in works] for _ in range(runs + 1)][1:]
    return [1000 * median(times) for times in zip(*rounds, strict=True)]


def import_peewee():
    subprocess.run([sys.executable, "-c", PEEWEE], check=True)


@benchmark
def create(_):
    def fifty(kind):
        with World() as world:
            fleet = kind(world, program=LIGHT_AGENT)
            world.cli("session", "list")  # The store is made once in its life.
            return timed(lambda: (fleet.create(), fleet.wait_until_running()))

    rounds = [(fifty(Thurbox), fifty(Bare)) for _ in range(5)]
    ours, bare = (1000 * median(times) for times in zip(*rounds, strict=True))
    yield Figure("Create 50 in one call", ours, "ms", 1.9, 1, bare)


@benchmark
def cli(world):
    Thurbox(world, program=LIGHT_AGENT).start()
    listing, creating, baseline = medians_ms(
        lambda: world.cli("session", "list"),
        lambda: world.cli("session", "create", "--", "cat"),
        import_peewee,
    )
    yield Figure("session list, 50 sessions", listing, "ms", 2.5, None, baseline, PEEWEE)
    yield Figure("session create, no worktree", creating, "ms", 5, None, baseline, PEEWEE)


@benchmark
def worktree(world):
    repo = world.local.repo(files={f"src/{n}.py": f"value = {n}\n" for n in range(100)})
    names = (f"branch-{number}" for number in itertools.count())
    create = ("session", "create", "--repo-path", repo)
    with_one, without, git = medians_ms(
        lambda: world.cli(*create, "--worktree-branch", next(names), "--", "cat"),
        lambda: world.cli(*create, "--", "cat"),
        lambda: world.local.git(repo, "worktree", "add", world.root / next(names)),
    )
    yield Figure("A worktree, beyond git worktree add", with_one - without - git, "ms", 300)


def time_the_tour(world, repo):
    times, results = {}, {}
    for line in TOUR.strip().splitlines():
        words = shlex.split(line.format(**results))
        mark = words.pop(0) if words[0].endswith(("=", "+")) else ""
        start = crowd.clock()
        done = world.run(*words, cwd=repo)
        taken = 1000 * (crowd.clock() - start)
        assert done.returncode == 0, f"{line}: {done.stderr}"
        if mark.endswith("="):
            results[mark[:-1]] = json.loads(done.stdout)
        if mark != "+":
            flags = [word for word in _TELLING if word in words]
            verb = " ".join([*(word for word in words[:2] if word[0] != "-"), *flags])
            times[f"{verb} {words[2]}" if verb in times else verb] = taken
    return times


@benchmark
def verbs(_):
    yield from crowd.sweep("CLI", time_the_tour)
