"""JoeyNMT's training and beam-5 decoding, in process: joey.py KIND MULTI30K STEPS"""

import json
import logging
import sys
import tempfile
import time

import torch
from joeynmt.config import parse_global_args
from joeynmt.prediction import predict, prepare
from joeynmt.training import TrainManager

kind, folder, steps = sys.argv[1], sys.argv[2], int(sys.argv[3])
side = {"level": "word", "lowercase": False, "max_length": 200, "voc_limit": 6000}
both = {"dropout": 0.1, "embeddings": {"embedding_dim": 128, "scale": True}}
if kind == "lstm":
    both |= {"type": "recurrent", "rnn_type": "lstm", "hidden_size": 256, "num_layers": 1}
    model = {"encoder": both | {"bidirectional": True}, "decoder": both | {"attention": "luong"}}
else:
    both |= {"type": "transformer", "hidden_size": 128, "ff_size": 512, "num_layers": 3, "num_heads": 4}
    model = {"encoder": both | {"layer_norm": "pre"}, "decoder": both | {"layer_norm": "pre"}}
files = {"train": f"{folder}/train", "dev": f"{folder}/val"}
training = {"batch_size": 64, "learning_rate": 0.002, "label_smoothing": 0.1, "clip_grad_norm": 1.0}

logging.disable(logging.WARNING)
torch.set_num_threads(2)
with tempfile.TemporaryDirectory() as out:
    config = {
        "name": "peer",
        "model_dir": out,
        "use_cuda": False,
        "data": files | {"src": side | {"lang": "de"}, "trg": side | {"lang": "en"}},
        "model": model,
        "training": training | {"updates": steps, "scheduling": "exponential", "validation_freq": 10**9},
        "testing": {"beam_size": 5, "beam_alpha": 1.0, "batch_size": 128, "eval_metrics": ["bleu"]},
    }
    args = parse_global_args(config, rank=0, mode="train")
    network, train_data, valid_data, _ = prepare(args, rank=0, mode="train")
    shared = {"device": args.device, "n_gpu": 0, "rank": 0, "num_workers": 0, "autocast": args.autocast}
    trainer = TrainManager(
        model=network, model_dir=args.model_dir, seed=0, train_args=args.train, dev_args=args.test, **shared
    )
    trainer._save_checkpoint = lambda *_: None
    began = time.perf_counter()
    trainer.train_and_validate(train_data=train_data, valid_data=valid_data)
    rate = trainer.stats.total_tokens / (time.perf_counter() - began)
    began = time.perf_counter()
    hypotheses = predict(network, valid_data, args=args.test, **shared)[2]
    seconds = time.perf_counter() - began
print(json.dumps({"rate": rate, "decoding": seconds, "words": len(" ".join(hypotheses).split())}))
