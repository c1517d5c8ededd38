from tests.dialogues.conftest import model

__all__ = ["model"]
