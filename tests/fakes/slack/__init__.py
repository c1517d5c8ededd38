from tests.fakes.slack.chat import FakeSlack

__all__ = ["FakeSlack"]
