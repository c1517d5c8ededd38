"""What a multilingual embeddings model adds on XQuAD, also to questions about English text."""

import argparse
import asyncio
import json
import subprocess
from dataclasses import replace
from pathlib import Path

from benchmarks.recall.accuracy import score
from benchmarks.recall.corpus import opened, store_scope
from benchmarks.recall.datasets import Chat
from benchmarks.recall.more_datasets import read_all
from benchmarks.recall.scoring import Scores
from memory.recall import NamedEmbeddings, Recall
from memory.recall.passages import spans

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_EMBED = """
import json, sys
from sentence_transformers import SentenceTransformer
json.dump(SentenceTransformer(sys.argv[1]).encode(json.load(sys.stdin)).tolist(), sys.stdout)
"""


class Embedded:
    """A model's vectors for all that is said and asked in some chats, made in the peers' venv."""

    def __init__(self, python: str, model: str, chats: list[Chat]) -> None:
        said = {line.text for chat in chats for line in chat.lines}
        passages = {text[start:end].strip() or "-" for text in said for start, end in spans(text)}
        texts = sorted(passages | {it.text for chat in chats for it in chat.questions})
        output = subprocess.check_output(
            [python, "-c", _EMBED, model], input=json.dumps(texts).encode()
        )
        self._vectors = dict(zip(texts, json.loads(output), strict=True))

    async def aembed_documents(self, texts: list[str]) -> list[list[float]]:
        return [self._vectors[text] for text in texts]

    async def aembed_query(self, text: str) -> list[float]:
        return self._vectors[text]


def about_english(english: Chat, other: Chat) -> Chat:
    """The English text, with the other language's wording of each question."""
    pairs = zip(english.questions, other.questions, strict=True)
    questions = [replace(question, text=translated.text) for question, translated in pairs]
    return replace(english, dataset=f"{other.dataset} about English", questions=questions)


async def compare(chats: list[Chat], embeddings: NamedEmbeddings) -> None:
    async with opened() as (database, local):
        stored = [(await store_scope(database, chat), chat) for chat in chats]
        for name, recall in (("Local", local), (embeddings.name, Recall(database, embeddings))):
            for scope, _ in stored:
                await recall.index(scope.home)
            print(f"{name}: {await score(database, recall, stored, Scores())}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", required=True, metavar="PYTHON", help="the peers' interpreter")
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--languages", nargs="+", default=["ar", "de", "hi", "th", "zh"])
    options = parser.parse_args()
    xquad = {it.dataset.removeprefix("XQuAD "): it for it in read_all(options.data)}
    own = [xquad[language] for language in options.languages]
    wanted = [xquad["en"], *own, *(about_english(xquad["en"], chat) for chat in own)]
    model = Embedded(options.peers, options.model, wanted)
    asyncio.run(compare(wanted, NamedEmbeddings(options.model, model)))
