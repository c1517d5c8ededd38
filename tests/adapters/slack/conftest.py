from tests.adapters.slack.scene import pass_time, scene, slack

__all__ = ["pass_time", "scene", "slack"]
