"""Programs that are not agents: the user's shell, and any command."""

from thurbox.agents.base import Agent, launch_variables
from thurbox.agents.shapes import Launch, LaunchRequest
from thurbox.errors import UsageError
from thurbox.hosts.base import Host

# Expanded on the host, where a remote launch gets its environment.
USER_SHELL = ("/bin/sh", "-c", 'exec "${SHELL:-/bin/sh}" "$@"', "sh")


class Shell(Agent):
    command_prefixes = ""
    command = "sh"
    enter_pause = 0.0

    def launch(self, host: Host, request: LaunchRequest) -> Launch:
        if self.command != Shell.command:
            return super().launch(host, request._replace(prompt=None))
        return Launch([*USER_SHELL, *self.own_args(request)], launch_variables(request))


class Command(Agent):
    command_prefixes = ""

    enter_pause = 0.0

    def launch(self, host: Host, request: LaunchRequest) -> Launch:
        if not request.command:
            raise UsageError("no command was given; put it after `--`")
        return Launch([*request.command, *request.args], launch_variables(request))
