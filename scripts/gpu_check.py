"""Checks the CUDA scorer against two peers: Byline on the CPU, and sentence-transformers in fp16.

`make gpu-check` runs this from the root of the repository. It exits with 1 if a goal is missed.
"""

import argparse
import gzip
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from sentence_transformers import SentenceTransformer

BYLINE: str = "bin/byline"
MANIFEST: Path = Path("internal/bundle/default/manifest.json")
TOKENS: int = 128
PEER_BATCHES: tuple[int, ...] = (32, 128, 512)

AGREEMENT_GOAL: float = 0.995
RATE_GOAL: float = 20_000
P99_GOAL_MS: float = 25
PEER_GOAL: float = 2
# A rate is sustained if no more than this share of its posts misses a full verdict.
MOST_MISSED: float = 0.001


@dataclass
class Run:
    """One rate of `byline bench`."""

    scored_per_second: float
    p99_ms: float
    missed_share: float


def read_texts(path: Path) -> list[str]:
    texts: list[str] = []
    for file in sorted(path.rglob("*.jsonl*")) if path.is_dir() else [path]:
        content: bytes = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        texts += [json.loads(line)["text"] for line in content.splitlines() if line.strip()]
    return texts


def byline(command: str, device: str, *arguments: str) -> list[str]:
    """Runs a command with the screen off, and returns its lines of JSON."""
    line: list[str] = [BYLINE, command, "--json", "--no-screen", "--device", device, *arguments]
    return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()


def labels(posts: Path, device: str) -> list[str]:
    return [json.loads(line)["label"] for line in byline("score", device, str(posts))]


def agreement(posts: Path, device: str) -> tuple[float, int]:
    """Returns the share of equal labels among the posts that the CPU scores, and their number."""
    pairs = [pair for pair in zip(labels(posts, "cpu"), labels(posts, device), strict=True) if pair[0] != "unscored"]
    if not pairs:
        sys.exit("None of the posts can be scored.")
    return sum(cpu == other for cpu, other in pairs) / len(pairs), len(pairs)


def load_peer(device: str) -> SentenceTransformer:
    """Loads the default model's base with as many layers. Its speed does not depend on its weights."""
    manifest = json.loads(MANIFEST.read_text())
    name: str = manifest["base"] if "/" in manifest["base"] else "sentence-transformers/" + manifest["base"]
    peer = SentenceTransformer(name, device=device, config_kwargs={"num_hidden_layers": manifest["encoder"]["layers"]})
    peer.max_seq_length = TOKENS
    return peer.half()


def cut(texts: list[str], peer: SentenceTransformer) -> list[str]:
    """Keeps the texts that have TOKENS tokens, and cuts them there."""
    encoded = peer.tokenizer(texts, truncation=True, max_length=TOKENS, return_offsets_mapping=True)
    spans = zip(texts, encoded["offset_mapping"], strict=True)
    return [text[: offsets[-2][1]] for text, offsets in spans if len(offsets) == TOKENS]


def write_posts(path: Path, texts: list[str]) -> Path:
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path


def peer_rate(peer: SentenceTransformer, texts: list[str]) -> float:
    """Returns the peer's posts a second at its best batch size, in process and with no latency limit."""
    rates: list[float] = []
    for batch in PEER_BATCHES:
        peer.encode(texts[: 2 * batch], batch_size=batch)
        start: float = time.perf_counter()
        peer.encode(texts, batch_size=batch)
        rates.append(len(texts) / (time.perf_counter() - start))
    return max(rates)


def bench(posts: Path, device: str, rates: str, duration: str) -> list[Run]:
    runs: list[Run] = []
    for line in byline("bench", device, "--rate", rates, "--duration", duration, str(posts)):
        print(line)
        figures = json.loads(line)
        runs.append(Run(figures["scored_per_second"], figures["p99_ms"], figures["unscored_share"] + figures["provisional_share"]))
    return runs


def report(name: str, value: float, goal: float) -> bool:
    print(f"{'ok    ' if value >= goal else 'MISSED'} {name}: {value:.5g} (goal {goal:g})")
    return value >= goal


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts", type=Path)
    parser.add_argument("--device", default="cuda", help="cpu rehearses the check without a GPU")
    parser.add_argument("--rates", default="2500,5000,10000,15000,21000,30000,45000,60000")
    parser.add_argument("--duration", default="10s")
    options = parser.parse_args()

    peer = load_peer(options.device)
    with tempfile.TemporaryDirectory() as folder:
        texts: list[str] = read_texts(options.posts)
        share, compared = agreement(write_posts(Path(folder, "whole.jsonl"), texts), options.device)
        texts = cut(texts, peer)
        # A post that is mostly quotes or code never reaches the encoder, and would count as missed.
        verdicts: list[str] = labels(write_posts(Path(folder, "cut.jsonl"), texts), options.device)
        texts = [text for text, label in zip(texts, verdicts, strict=True) if label != "unscored"]
        runs = bench(write_posts(Path(folder, "bench.jsonl"), texts), options.device, options.rates, options.duration)

    sustained = [run for run in runs if run.p99_ms < P99_GOAL_MS and run.missed_share <= MOST_MISSED]
    rate: float = max((run.scored_per_second for run in sustained), default=0)
    peers: float = peer_rate(peer, texts)
    met: list[bool] = [
        report(f"share of {compared} labels that agree with the CPU", share, AGREEMENT_GOAL),
        report(f"posts of {TOKENS} tokens a second through NATS, p99 under {P99_GOAL_MS} ms", rate, RATE_GOAL),
        report(f"times sentence-transformers in fp16 ({peers:.0f} a second)", rate / peers, PEER_GOAL),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
