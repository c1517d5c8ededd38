from tests.adapters.slack.scene import scene, slack

__all__ = ["scene", "slack"]
