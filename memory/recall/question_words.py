"""Other languages' words for "who", "what" and "when".

They are rare in statements, so going by rarity alone they would count for much of a question.
"""

from memory.recall.words import fold

_BY_LANGUAGE = {
    "Arabic": "ما ماذا من متى أين كيف كم لماذا أي هل هو هي",
    "French": "qui que quoi quel quelle quels quelles quand où combien pourquoi",
    "German": "wer wem wann wo wie viel viele warum welche welcher welches welchem welchen",
    "Greek": "τι ποιος ποια ποιο ποιοι ποιες ποιον πότε πού πώς πόσο πόσα πόσοι πόσες γιατί",
    "Hindi": "क्या कौन किस किसने किसे कब कहाँ कहां कैसे कितना कितने कितनी क्यों",
    "Portuguese": "quem qual quais quando onde como quanto quantos quantas",
    "Russian": "кто что кого кому какой какая какое какие каком когда где куда как сколько почему",
    "Spanish": "quién quiénes qué cuál cuáles cuándo dónde cómo cuánto cuántos cuántas",
}

QUESTION_WORDS = frozenset(fold(" ".join(_BY_LANGUAGE.values())).split())
