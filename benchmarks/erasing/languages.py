"""Both errors of the rule that finds a reply's sources, in each language of XQuAD.

python -m benchmarks.erasing.languages xquad/xquad.*.json
"""

import json
import sys
from pathlib import Path
from random import Random
from statistics import mean

from memory.erasure.repeats import ReplyWording

TRIALS = 300
SHOWN = 20
# The source of an answer is the words around it, about as many as a chat message has.
AROUND = 50


def measure(path: Path) -> tuple[float, float, float]:
    """False sources for each reply, and the shares of bare and wordy answers that are traced.

    The set's questions stand in for short messages. Those of different articles are unrelated.
    """
    articles = [
        [(paragraph["context"], qa) for paragraph in it["paragraphs"] for qa in paragraph["qas"]]
        for it in json.loads(path.read_bytes())["data"]
    ]
    articles = [questions for questions in articles if len(questions) > 1]
    chance, false, found, found_in_more = Random(1), [], [], []
    for _ in range(TRIALS):
        own, *others = chance.sample(articles, len(articles))
        shown = {
            place: chance.choice(chance.choice(others))[1]["question"] for place in range(SHOWN)
        }
        (context, qa), (_, reply) = chance.sample(own, 2)
        false.append(len(ReplyWording(reply["question"], qa["question"]).sources(shown)))
        start, answer = qa["answers"][0]["answer_start"], qa["answers"][0]["text"]
        shown[SHOWN] = context[max(start - AROUND, 0) : start + len(answer) + AROUND]
        found.append(SHOWN in ReplyWording(answer, qa["question"]).sources(shown))
        wordy = f"{answer}. {reply['question']}"
        found_in_more.append(SHOWN in ReplyWording(wordy, qa["question"]).sources(shown))
    return mean(false), mean(found), mean(found_in_more)


if __name__ == "__main__":
    print("| Set | False sources a reply | Answers erased with their source | In more words |")
    for name in sys.argv[1:]:
        false_sources, bare, wordy = measure(Path(name))
        print(f"| {Path(name).stem} | {false_sources:.2f} | {bare:.0%} | {wordy:.0%} |", flush=True)
