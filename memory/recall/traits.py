"""What kind of remark a passage is, as far as its wording tells."""

import re

from memory.recall.english import FILLER, IRREGULAR
from storage.messages.message import StoredMessage

ASKS = 1
FIRST_PERSON = 2
TELLS_TIME = 4
HAS_NUMBER = 8
HAS_NAME = 16
CORRECTS = 32
# The bot's reply, or a mere question to it: these repeat a subject, and are rarely its source.
SECONDHAND = 64
HAS_PLACE = 128
# "I went", "we've just moved".
RECOUNTS = 256
# "Yup", "take care!", an emoji.
SAYS_NOTHING = 512
BY_BOT = 1024
# A longer question gives its reasons, and so tells something.
MOST_WORDS_THAT_ONLY_ASK = 10

MONTHS = "january february march april may june july august september october november december"
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"

_CUES = {
    word: trait
    for trait, words in {
        FIRST_PERSON: "i im my me mine we our",
        TELLS_TIME: f"yesterday today tonight tomorrow ago last next recently since weekend week "
        f"weeks month months year years {MONTHS} {WEEKDAYS}",
        HAS_NUMBER: "two three four five six seven eight nine ten twice dozen hundred thousand",
        CORRECTS: "actually correction meant oops whoops typo nvm nevermind scratch instead",
    }.items()
    for word in words.split()
}
_PLAIN_WORD = re.compile("[a-z]+")
_DIGIT = re.compile(r"\d")
_NAME = re.compile(r' [a-z]+ [A-Z][a-z]|"')
_PLACE = re.compile(r" (?:[Ii]n|at|to|from) (?:the )?[A-Z][A-Za-z]")
_PAST = "|".join([r"\w+ed", "was", "were", "been", "had", *IRREGULAR])
_DEED = re.compile(rf"\b(?:i|we)(?:'ve)? (?:\w+ )?(?:{_PAST})\b")
_RETRACTION = re.compile(r"\*\w[^*]*$|(?:no,? wait|wait,? no|sorry,|make (?:that|it)|my bad)\b")
_INTERROGATIVE = re.compile(
    r"(?:@\S+ )?(?:wh(?:o|at|en|ere|y|ich)|how|do|does|did|is|are|am|was|remind|tell)\b"
)
_FULL_STOP = re.compile(r"[.!。]\s")


def traits_of(message: StoredMessage, text: str, folded: str, words: list[str]) -> int:
    traits = SAYS_NOTHING if FILLER.issuperset(words) else 0
    for cue in _CUES.keys() & _PLAIN_WORD.findall(folded):
        traits |= _CUES[cue]
    if "?" in folded or "؟" in folded:
        traits |= ASKS
    if _DIGIT.search(folded):
        traits |= HAS_NUMBER
    if _NAME.search(text):
        traits |= HAS_NAME
    if _PLACE.search(text):
        traits |= HAS_PLACE
    if traits & FIRST_PERSON and _DEED.search(folded):
        traits |= RECOUNTS
    if _RETRACTION.match(folded):
        traits |= CORRECTS
    is_brief = len(words) <= MOST_WORDS_THAT_ONLY_ASK
    if message.kind == "bot":
        traits |= SECONDHAND | BY_BOT
    elif message.addressed and is_brief and _only_asks(message, folded, traits):
        traits |= SECONDHAND
    return traits


def _only_asks(message: StoredMessage, folded: str, traits: int) -> bool:
    """Not so "I'm vegan, what should I cook?", which tells something too."""
    if message.attached or message.kind == "note" or _FULL_STOP.search(folded):
        return False
    return bool(_INTERROGATIVE.match(folded)) or traits & (ASKS | FIRST_PERSON) == ASKS
