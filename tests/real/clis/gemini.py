import json

from tests.real.rig import Cli


class Gemini(Cli):
    name = "gemini"
    package = "@google/gemini-cli@0.72.0"
    exit_command = "/quit "

    def prepare(self, world, port, trusted):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "telemetry": {"enabled": False},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        folders = dict.fromkeys(trusted, "TRUST_FOLDER")
        world.local.write(world.home / ".gemini/settings.json", json.dumps(settings))
        world.local.write(world.home / ".gemini/trustedFolders.json", json.dumps(folders))
        return {
            "GEMINI_API_KEY": "dummy",
            "GEMINI_MODEL": "gemini-2.5-flash",
            "GOOGLE_GEMINI_BASE_URL": f"http://127.0.0.1:{port}",
        }


CLI = Gemini
