import json

from tests.real.rig import Cli


class Copilot(Cli):
    name = "copilot"
    package = "@github/copilot@1.0.102"
    interrupt = ("Escape", "Escape")
    exit_command = "/exit "

    def prepare(self, world, port, trusted):
        config = {"trustedFolders": trusted}
        world.local.write(world.home / ".copilot/config.json", json.dumps(config))
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": "mock",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_PROVIDER_BASE_URL": f"http://127.0.0.1:{port}/v1",
        }


CLI = Copilot
