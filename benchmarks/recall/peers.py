"""LangChain's FAISS vector memory and mem0's hybrid search, on the same data. Runs in the peers'
venv (see requirements.txt), so it imports nothing of the bot's."""

import argparse
import json
import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks.recall.datasets import Chat, Line, read_chats
from benchmarks.recall.history import long_history, sample_questions
from benchmarks.recall.more_datasets import read_all
from benchmarks.recall.scoring import RESULTS, Scores, found, latency, within

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MOST_EMBEDDED = 20_000
CURVE_CHARACTERS = (2000, 4000, 8000, 12_000, 24_000)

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


def accuracy(chats: Sequence[Chat], curves_file: Path) -> None:
    curves = {}
    for name, peer in PEERS.items():
        scores, locomo = Scores(), []
        for chat in chats:
            search = peer(chat.lines, RESULTS)
            for question in chat.questions:
                ranked = search(question.text)
                scores.add_ranking(chat, question, ranked)
                if chat.dataset == "LoCoMo":
                    locomo.append((question, ranked))
        print(f"{name}: {scores}", flush=True)
        curves[name] = [
            (size, fmean(found(question, within(ranked, size)) for question, ranked in locomo))
            for size in CURVE_CHARACTERS
            if locomo
        ]
    curves_file.write_text(json.dumps(curves))


def speed(chats: Sequence[Chat], name: str, count: int) -> None:
    search = PEERS[name](list(long_history(chats, count)), 10)
    questions = sample_questions(chats, 200)
    print(f"{name}, {count:,} messages: {latency(search, questions)}")
    print(f"  of which embedding the question: {latency(_minilm().embed_query, questions)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("--curves", type=Path, help="score the peers, and write their curves here")
    task.add_argument("--time", nargs=2, metavar=("PEER", "MESSAGES"))
    parser.add_argument("--only", default="", help="one data set, such as HERB")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        os.environ.update(MEM0_DIR=scratch, MEM0_TELEMETRY="False", ORT_DISABLE_TELEMETRY="1")
        os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", LANGSMITH_TRACING="false")
        if arguments.curves:
            chats = read_all(arguments.data)
            accuracy(
                [it for it in chats if it.dataset.startswith(arguments.only)], arguments.curves
            )
        else:
            speed(read_chats(arguments.data), arguments.time[0], int(arguments.time[1]))
