from thurbox.config.files import Config


def turn_off_admin(world):
    """For a test of something else, which opens the dashboard."""
    set_admin(world, False)


def set_admin(world, on):
    Config(world.config_dir).set_setting("admin", on)
    if "core" in world.__dict__:
        world.core.config.reload()
