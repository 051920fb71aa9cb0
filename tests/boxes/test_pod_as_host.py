"""A pod that the user runs themselves, as an `exec` host: scenarios 77 to 79."""

import json

import pytest

from tests.remote import stories
from tests.support.cluster import IMAGE, Cluster
from tests.support.driver import Driver
from tests.support.site import Site
from thurbox.ops.actions.hosts import check_host

pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def cluster(world):
    with Cluster(world, volumes=0) as cluster:
        yield cluster


def make_pod(cluster, name, home="/root", **security):
    container = {
        "name": "main",
        "image": IMAGE,
        "env": [{"name": "HOME", "value": home}],
        "securityContext": security,
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    }
    spec = {"containers": [container], "volumes": [{"name": "data", "emptyDir": {}}]}
    spec["terminationGracePeriodSeconds"] = 1
    cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})
    cluster.kubectl("wait", "--for=condition=Ready", f"pod/{name}", "--timeout=120s")


def as_host(world, name, kubectl, *, with_terminal=True):
    enter = [*kubectl, "exec", name]
    lines = ["[[hosts]]", f'name = "{name}"', f"exec = {json.dumps([*enter, '-i', '--'])}"]
    lines += [f"exec_tty = {json.dumps([*enter, '-it', '--'])}"] * with_terminal
    world.configure("hosts.toml", "\n".join(lines))
    return Site(world, name, [*enter, "-i", "--"], "/root")


def test_a_pod_of_the_same_name_in_another_namespace_is_another_machine(world, cluster):
    def use(namespace):
        cluster.kubectl("config", "set-context", "one", f"--namespace={namespace}")

    ours, other = cluster.namespace, "default"
    for cluster.namespace in (other, ours):
        make_pod(cluster, "agents-0")
    use(ours)
    site = as_host(world, "agents-0", cluster.prefix()[:1]).furnished()
    driver = Driver(site, "shell", site.repo())
    stories.another_machine_is_not_the_host(driver, lambda: use(other), lambda: use(ours))


def test_the_pane_gets_its_size_back_when_an_attached_terminal_is_closed(world, cluster):
    make_pod(cluster, "pod")
    stories.the_pane_gets_its_size_back(as_host(world, "pod", cluster.prefix()))


def test_host_check_names_the_folder_or_the_key_that_is_wrong(world, core, cluster):
    def failure(name, with_terminal=True, **pod):
        make_pod(cluster, name, **pod)
        as_host(world, name, cluster.prefix(), with_terminal=with_terminal)
        return stories.check_failure(core, name)

    assert "HOME is /; set it" in failure("nobody", home="/", runAsUser=1234)
    said = failure("sealed", home="/data", readOnlyRootFilesystem=True)
    assert "/tmp is not writable (Read-only file system)" in said
    assert "add exec_tty" in failure("blind", with_terminal=False)
    make_pod(cluster, "right")
    as_host(world, "right", cluster.prefix())
    assert check_host(core, "right", agent="shell")[-1]["check"] == "terminal"
