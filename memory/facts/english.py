"""What helps a small model with English. Other languages rely on the model alone."""

import re

_HELPING_VERB = "(?:am|is|are|was|were|do|does|did|can|could|will|would|should|have|has)"
_ASKING_WORD = "(?:who|what|when|where|which|why|how)"

# How a question starts when it has no question mark.
QUESTION = (
    rf"(?:{_ASKING_WORD}(?:['’]?s|(?: \w+)? {_HELPING_VERB})"
    rf"|{_HELPING_VERB} (?:i|you|we|he|she|they|anyone))\b"
)
SUPPOSING = re.compile(r"(?:if|what if|suppose|imagine|pretend)\b", re.IGNORECASE)
NEGATION = re.compile(r"\b(?:not|never|no longer|cannot|dont|doesnt)\b|n['’]t\b", re.IGNORECASE)
FIRST_PERSON = re.compile(r"\b(?:i|im|me|my|mine|myself|we|our|us)\b", re.IGNORECASE)
BACK_REFERENCE = re.compile(r"\b(?:he|she|it|they|his|her|its|their|this|that)\b", re.IGNORECASE)

SPEAKER = frozenset({"i", "me", "myself", "speaker", "the speaker", "user", "the user"})
PRONOUNS = frozenset({"you", "he", "she", "it", "they", "them", "this", "that", "there"})
# Words that do not tell one relation from another.
FILLER = re.compile(r"\b(?:a|an|the|am|is|are|be|been|do|does|don|doesn|isn|now|just|currently)\b")

# Relations with one object at a time, by the attribute that they give.
ATTRIBUTES = {
    "home": re.compile(r"\b(?:(?:lives?|living|resides?|based) (?:in|at)|(?:mov|relocat)ed to)\b"),
    "employer": re.compile(r"\b(?:(?:works?|working) (?:at|for)|employed (?:at|by))\b"),
    "name": re.compile(r"\b(?:is called|is named|name is|has name|goes by)\b"),
}
# Relations with many, whatever a model says.
MANY = re.compile(r"(?:likes?|loves?|enjoys?|hates?|knows?|owns?|has|have|is|are|am)")
