import json

from tests.real.rig import ScriptedCli

CONFIG = """\
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[model_providers.mock]
name = "mock"
base_url = "http://127.0.0.1:{port}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[features]
daemon_auto_start = false
daemon_updates = false
plugins = false
apps = false
"""


class Codex(ScriptedCli):
    name = "codex"
    package = "@openai/codex@0.177.4"
    exit_command = "/quit"

    def prepare(self, world, port, trusted):
        trust = "".join(f'[projects.{json.dumps(p)}]\ntrust_level = "trusted"\n' for p in trusted)
        world.local.write(world.home / ".codex/config.toml", CONFIG.format(port=port) + trust)
        return {"MOCK_API_KEY": "dummy"}


CLI = Codex
