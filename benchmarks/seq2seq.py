"""Translation beside JoeyNMT: seq2seq.py --data DIR [lstm transformer multi30k scan g2p examples]"""

import argparse
import tempfile
import time
from pathlib import Path

from harness import CONFIGS, HERE, TORCH, peer_python, timed, train

STEPS = 200
SIZES = {
    "lstm": {"hidden": [256], "embedding": 128},
    "transformer": {"hidden": [128] * 3, "feedforward": 512},
}


def multi30k(text: Path) -> dict[str, list[str]]:
    names = {"train": "train", "valid": "val", "test": "test2016"}
    return {key: [f"{text}/multi30k/{name}.{side}" for side in ("de", "en")] for key, name in names.items()}


def speed(kind: str, text: Path) -> None:
    """In process, on words: both train for the same steps, then decode the validation set."""
    from seqrl_cli.numerics.machine import limited_threads
    from seqrl_cli.runner.plugins import build_trainer, load_settings

    data = multi30k(text) | {"source_tokens": "word", "target_tokens": "word", "vocabulary": 6000}
    model = SIZES[kind] | {"kind": kind, "dropout": 0.1}
    config = {"trainer": "seq2seq", "data": data, "model": model, "train": {"steps": STEPS, "lr": 0.002}}
    trainer, _ = build_trainer(load_settings(config))
    with limited_threads(2):
        began = time.perf_counter()
        trainer.advance(STEPS)
        rate = trainer.averages.totals["train/loss"][1] / (time.perf_counter() - began)
        began = time.perf_counter()
        words = len(" ".join(trainer.translator.texts(trainer.valid)).split())
        decoding = time.perf_counter() - began
    print(
        f"{kind}: {rate:,.0f} target tokens/s; beam 5 wrote {words:,} words in {decoding:.1f} s", flush=True
    )

    python = peer_python("joeynmt", TORCH, "joeynmt==2.3.0", "importlib_metadata", "sentencepiece==0.2.0")
    peer = timed(python, HERE / "peers/joey.py", kind, text / "multi30k", STEPS).result
    epoch = len(trainer.targets.tokens) / peer["rate"]
    print(
        f"  JoeyNMT {peer['rate']:,.0f} tokens/s: {rate / peer['rate']:.1f}x; five epochs: {5 * epoch:.0f} s"
    )
    print(
        f"  {peer['words']:,} words in {peer['decoding']:.1f} s: {peer['decoding'] / decoding:.1f}x",
        flush=True,
    )


def quality(name: str, text: Path) -> None:
    data = {
        "multi30k": multi30k(text),
        "scan": {key: f"{text}/scan/simple_{key}.tsv" for key in ("train", "test")},
        "g2p": {
            key: f"{text}/g2p/fre_{key.replace('valid', 'dev')}.tsv" for key in ("train", "valid", "test")
        },
    }[name]
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, "config.yaml")).write_text(f"trainer: seq2seq\ndata: {data}")
        run = train(config, *["model.kind=transformer"] * (name == "multi30k"))
    print(f"{name}: {run.result['scores']}, {run}", flush=True)


def examples() -> None:
    for name, *overrides in ["toy-translation"], ["reverse"], ["reverse", "model.attention=false"]:
        run = train(CONFIGS / f"{name}.yaml", *overrides)
        print(name, *overrides, f"exact match {run.result['scores']['exact_match']:.3f}, {run}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("parts", nargs="*", default=[*SIZES, "multi30k", "scan", "g2p", "examples"])
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part == "examples":
            examples()
        else:
            (speed if part in SIZES else quality)(part, arguments.data.absolute() / "text")
