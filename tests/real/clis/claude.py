import json

from tests.real.rig import ScriptedCli

KEY = "sk-ant-dummy-00000000000000000000"


class Claude(ScriptedCli):
    name = "claude"
    package = "@anthropic-ai/claude-code@2.1.358"

    def prepare(self, world, port, trusted):
        state = {
            "hasCompletedOnboarding": True,
            "hasSeenAutoDefaultNudge": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
            "projects": {path: {"hasTrustDialogAccepted": True} for path in trusted},
        }
        world.local.write(world.home / ".claude.json", json.dumps(state))
        # Otherwise it starts in auto mode, where a command may run unasked.
        settings = {"permissions": {"defaultMode": "default"}}
        world.local.write(world.home / ".claude/settings.json", json.dumps(settings))
        return {
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}",
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_TELEMETRY": "1",
        }


CLI = Claude
