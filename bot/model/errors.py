"""Turns any provider's exception into one plain line.

A server's own words can quote the prompt or the key, so they are matched and never repeated.
"""

import re
from dataclasses import dataclass

from memory.model import ContextOverflow, ModelError, ModelUnavailable

CUT_OFF = "The model's answer was cut off. Try again."
EMPTY = "The model gave an empty answer. Try again."

_OVERFLOW = re.compile(
    r"context[ _]?(length|size|window|limit)|maximum model length"
    r"|(prompt|input)( is)? too (long|large)"
    r"|input token count|tokens exceed the configured limit|reduce the length of the messages"
)
# Anthropic and Gemini say this with a 400, which has no code of its own.
_UNPAID = re.compile(r"credit balance|billing|usage limit")
_IMAGES = re.compile(r"image|vision|multi-?modal")
_CONNECTION = re.compile(r"Connect|Transport|Network")


class ImagesUnsupported(ModelError):
    """The same prompt may succeed without its images."""


@dataclass(frozen=True, slots=True)
class Failure:
    """What a provider's exception, and those that caused it, say."""

    status: int | None
    words: str
    kinds: str

    @classmethod
    def of(cls, exception: BaseException) -> "Failure":
        status, words, kinds = None, "", ""
        cause: BaseException | None = exception
        while cause:
            # Google calls the status `code`, as does an error inside a stream. So does aiohttp,
            # for errors that no server sent.
            code = getattr(cause, "status_code", None)
            if code is None and type(cause).__module__.startswith(("google", "openai")):
                code = getattr(cause, "code", None)
            if status is None and re.fullmatch(r"[45]\d\d", str(code)):
                status = int(str(code))
            words += f"{cause} {getattr(cause, 'body', '')} ".lower()
            kinds += " ".join(kind.__name__ for kind in type(cause).__mro__)
            cause = cause.__cause__
        return cls(status, words, kinds)

    @property
    def overflowed(self) -> bool:
        return self.status == 413 or (self.status != 429 and bool(_OVERFLOW.search(self.words)))

    @property
    def wrong_key(self) -> bool:
        # Gemini answers a wrong key with a 400.
        return self.status in (401, 403) or "api_key_invalid" in self.words

    @property
    def unpaid(self) -> bool:
        in_words = self.status == 400 and bool(_UNPAID.search(self.words))
        return in_words or self.status == 402 or "insufficient_quota" in self.words

    @property
    def unexplained(self) -> bool:
        """The cause may be one of the request's options, since nothing points elsewhere."""
        if self.status is None:
            return not (self.overflowed or _CONNECTION.search(self.kinds))
        outage = self.status == 429 or self.status > 501
        return not (outage or self.overflowed or self.wrong_key or self.unpaid)

    @property
    def invalid_request(self) -> bool:
        return self.status in (400, 422) and self.unexplained

    def explain(self, *, had_images: bool, answering: bool, could_shrink: bool) -> ModelError:
        # Servers word an overflow in too many ways to list, so any refusal earns a smaller try.
        refusal = ContextOverflow if could_shrink and not answering else ModelError
        if self.overflowed:
            return ContextOverflow(
                "The prompt was too long for the model. Lower BACKSCROLL_CONTEXT_TOKENS."
            )
        # OpenAI answers 403 when the key is good, but its project may not use the model.
        if self.status == 403 and "model_not_found" in self.words:
            return ModelUnavailable(
                "The API key may not use this model. Allow it, or change BACKSCROLL_MODEL."
            )
        if self.wrong_key:
            return ModelUnavailable("The model server refused the API key. Check the key.")
        if self.unpaid:
            return ModelUnavailable("The model account is out of credit. Check its billing.")
        if had_images and (self.invalid_request or _IMAGES.search(self.words)):
            return ImagesUnsupported("The model could not read the image.")
        if self.status == 404:
            return ModelUnavailable(
                "The model server has no such model. Check BACKSCROLL_MODEL and the server's URL."
            )
        if self.status == 429:
            return ModelUnavailable("The model server is limiting requests. Try again shortly.")
        if self.status and self.status >= 500:
            return ModelUnavailable(
                f"The model server failed (HTTP {self.status}). Try again shortly."
            )
        if self.status:
            return refusal(
                f"The model server rejected the request (HTTP {self.status}). "
                "Run `backscroll doctor`."
            )
        if answering or "PayloadError" in self.kinds:
            return ModelError(CUT_OFF)
        if "no generation chunks" in self.words:
            return ModelError(EMPTY)
        # The clients also call a refused connection a timeout, so only our own clock is believed.
        if self.kinds.startswith("TimeoutError"):
            return ModelUnavailable(
                "The model took too long. Try again, or raise BACKSCROLL_MODEL_TIMEOUT."
            )
        if _CONNECTION.search(self.kinds):
            return ModelUnavailable("The model server cannot be reached. Check its URL and health.")
        return refusal("The model server sent an error instead of an answer. Try again.")
