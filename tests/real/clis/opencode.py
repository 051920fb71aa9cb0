import json

from tests.real.rig import Cli


class OpenCode(Cli):
    name = "opencode"
    package = "opencode-ai@1.19.5"
    interrupt = ("Escape", "Escape")
    exit_command = "exit"

    def prepare(self, world, port, trusted):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"http://127.0.0.1:{port}/v1", "apiKey": "dummy"},
            "models": {"mock": {}, "other": {}},
        }
        config = {
            "model": "mock/mock",
            "share": "disabled",
            "permission": {"bash": "ask"},
            "provider": {"mock": provider},
        }
        world.local.write(world.home / ".config/opencode/opencode.json", json.dumps(config))
        downloads = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        return {f"OPENCODE_DISABLE_{what}": "1" for what in downloads} | {
            "npm_config_offline": "true"
        }


CLI = OpenCode
