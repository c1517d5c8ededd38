"""LangChain's FAISS vector memory and mem0's hybrid search, on the same data. Runs in the peers'
venv (see requirements.txt), so it imports nothing of the bot's."""

import argparse
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks.recall.datasets import Chat, Line, read_chats
from benchmarks.recall.history import long_history, sample_questions
from benchmarks.recall.more_datasets import read_all
from benchmarks.recall.scoring import RESULTS, Scores, latency
from benchmarks.recall.temporal import read_temporal

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MOST_EMBEDDED = 20_000

Search = Callable[[str], list[Line]]


@cache
def _minilm():
    from langchain_huggingface import HuggingFaceEmbeddings

    return HuggingFaceEmbeddings(model_name=MODEL)


def _text(line: Line) -> str:
    return f"{f'#{line.channel} ' if line.channel else ''}{line.author}: {line.text}"


def faiss_memory(lines: Sequence[Line], limit: int) -> Search:
    from langchain_community.vectorstores import FAISS

    texts = [_text(line) for line in lines]
    # A flat index scans every vector whatever it holds, so a long history may reuse them.
    vectors = _minilm().embed_documents(texts[:MOST_EMBEDDED])
    pairs = [(text, vectors[number % len(vectors)]) for number, text in enumerate(texts)]
    store = FAISS.from_embeddings(pairs, _minilm(), [{"n": n} for n in range(len(lines))])
    # What VectorStoreRetrieverMemory calls.
    retriever = store.as_retriever(search_kwargs={"k": limit})
    return lambda question: [lines[it.metadata["n"]] for it in retriever.invoke(question)]


def mem0_hybrid(lines: Sequence[Line], limit: int) -> Search:
    from fastembed import SparseTextEmbedding
    from mem0 import Memory
    from spacy.lang.en.stop_words import STOP_WORDS

    folder = mkdtemp(dir=os.environ["MEM0_DIR"])
    qdrant = {"path": f"{folder}/qdrant", "embedding_model_dims": 384}
    memory = Memory.from_config(
        {
            "embedder": {"provider": "huggingface", "config": {"model": MODEL}},
            "vector_store": {"provider": "qdrant", "config": qdrant},
            # Never called, as nothing is inferred.
            "llm": {"provider": "openai", "config": {"api_key": "unused"}},
            "history_db_path": f"{folder}/history.db",
        }
    )
    # mem0 silently drops keyword search if it cannot download this model, which is only a list
    # of stop words. With spaCy's list, the search is sure to be hybrid.
    memory.vector_store._bm25_encoder = SparseTextEmbedding(
        "Qdrant/bm25", specific_model_path=folder, stopwords=STOP_WORDS
    )
    for number, line in enumerate(lines):
        memory.add(_text(line), user_id="u", metadata={"n": number}, infer=False)

    def search(question: str) -> list[Line]:
        answer = memory.search(question, filters={"user_id": "u"}, top_k=limit)
        return [lines[result["metadata"]["n"]] for result in answer["results"]]

    return search


PEERS = {"LangChain FAISS": faiss_memory, "mem0 hybrid": mem0_hybrid}


def _dated(line: Line) -> Line:
    """The peers know no dates, so for questions about days each message states its own."""
    return replace(line, text=f"({line.time:%B} {line.time.day}, {line.time.year}) {line.text}")


def accuracy(chats: Sequence[Chat]) -> None:
    for name, peer in PEERS.items():
        scores = Scores()
        for lines, (first, *rest) in groupby(chats, lambda chat: chat.lines):
            by_id = {line.id: line for line in lines}
            is_dated = first.dataset.startswith("Temporal")
            search = peer(list(map(_dated, lines)) if is_dated else lines, RESULTS)
            for chat in (first, *rest):
                for question in chat.questions:
                    scores.add_ranking(
                        chat, question, [by_id[it.id] for it in search(question.text)]
                    )
        print(f"{name}: {scores}", flush=True)


def speed(chats: Sequence[Chat], name: str, count: int) -> None:
    search = PEERS[name](list(long_history(chats, count)), 10)
    questions = sample_questions(chats, 200)
    print(f"{name}, {count:,} messages: {latency(search, questions)}")
    print(f"  of which embedding the question: {latency(_minilm().embed_query, questions)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--time", nargs=2, metavar=("PEER", "MESSAGES"), help="instead of scoring")
    parser.add_argument("--only", default="", help="one data set, such as HERB")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        os.environ.update(MEM0_DIR=scratch, MEM0_TELEMETRY="False", ORT_DISABLE_TELEMETRY="1")
        os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", LANGSMITH_TRACING="false")
        if arguments.time:
            speed(read_chats(arguments.data), arguments.time[0], int(arguments.time[1]))
        else:
            chats = read_all(arguments.data) + read_temporal(arguments.data / "temporal")
            accuracy([it for it in chats if it.dataset.startswith(arguments.only)])
