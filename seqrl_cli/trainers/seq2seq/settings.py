from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from seqrl_cli.config.settings import (
    Auto,
    Count,
    GradientSettings,
    NonNegative,
    Positive,
    Section,
    Seed,
    Settings,
    Share,
    ValidationSettings,
    Widths,
    section,
    setting,
)

MAX_TOKENS = 1000
Files = Path | Annotated[list[Path], Field(min_length=2, max_length=2)]
Tokens = Literal["word", "char", "subword"]


class PairData(Section):
    train: Files | None = setting(
        None, "A TSV or a table of pairs, or [source, target] files. It takes the place of `task`."
    )
    source: str | None = setting(None, "The column of sources. Default: the first.")
    target: str | None = setting(None, "The column of targets. Default: the second.")
    header: bool | None = setting(
        None, "Whether the file starts with a header. Default: a table does; a TSV, if it has known names."
    )
    valid: Files | None = setting(None, "Pairs for validation. Default: split from the training pairs.")
    test: Files | None = setting(None, "Pairs for the final test. Default: split from the training pairs.")
    valid_apart: bool = setting(True, "Keep the test's sources out of validation.")
    task: Literal["copy", "reverse", "dates", "numbers", "grammar"] | None = setting(
        None, "A task to generate."
    )
    size: Annotated[int, Field(ge=10, le=10**6)] = setting(20_000, "How many pairs of the task to draw.")
    length: Annotated[int, Field(ge=3, le=MAX_TOKENS)] = setting(12, "The longest input of copy and reverse.")
    holdout: Positive | None = setting(
        None,
        "Sources split off for the test, and as many for validation: a share below 1, or a count. "
        "Default: 5%, up to 1,000.",
    )
    seed: Seed = setting(0, "Seeds the task and the split.")
    source_tokens: Auto[Tokens] = setting(None, "What a source is cut into. Default: from the text.")
    target_tokens: Auto[Tokens] = setting(None, "What a target is cut into. Default: from the text.")
    vocabulary: Annotated[int, Field(ge=10, le=10**6)] | None = setting(
        None, "The most tokens on a side. Default: 50,000 words, or subwords to suit the corpus."
    )
    byte_fallback: bool = setting(True, "Let subwords spell a character that they lack by its bytes.")
    max_length: Annotated[int, Field(ge=1, le=MAX_TOKENS)] = setting(
        200, "Training pairs with more tokens on a side are left out, and counted."
    )
    encoding: str | None = setting(None, "The text encoding. Default: UTF-8, UTF-16 or Windows-1252.")

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if self.train is None and self.task is None:
            raise ValueError("give data.train, your own pairs, or data.task, such as reverse")
        if (self.source is None) != (self.target is None) or (self.source and self.source == self.target):
            raise ValueError("data.source and data.target go together; name a different column in each")
        return self


class Seq2seqNetwork(Section):
    kind: Auto[Literal["lstm", "gru", "rnn", "transformer"]] = setting(None, "The network. Default: lstm.")
    pointer: Auto[bool] = setting(
        None,
        "Let the decoder copy from the source. Default: if the pairs show copying, and no kind is named.",
    )
    attention: bool = setting(True, "Let a recurrent decoder look back at the source.")
    hidden: Auto[Annotated[Widths, Field(min_length=1)]] = setting(
        None,
        "Layer widths of the encoder, and of the decoder. Default: [256]; "
        "three for a transformer; [128] with a pointer.",
    )
    embedding: Auto[Count] = setting(
        None, "The width of a recurrent model's token vectors. Default: 128; 64 with a pointer."
    )
    feedforward: Count = setting(512, "The width inside a transformer's feed-forward layers.")
    heads: Count = setting(4, "A transformer's attention heads.")
    dropout: Auto[Share] = setting(
        None, "Default: 0.3, or 0.15 for a transformer or a pointer, or 0 for a task."
    )

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.kind == "transformer" and not self.attention:
            raise ValueError("a transformer is made of attention; remove model.attention")
        if self.pointer and (self.kind == "transformer" or not self.attention):
            raise ValueError("model.pointer needs a recurrent model with attention")
        widths = set(self.hidden or [256])
        if self.kind == "transformer" and (len(widths) > 1 or min(widths) % (2 * self.heads)):
            raise ValueError(
                "a transformer's model.hidden repeats one width, a multiple of twice model.heads"
            )
        return self


class Seq2seqTraining(GradientSettings):
    steps: Auto[Count] = setting(None, "Gradient steps. Default: 10 epochs, or more for a small corpus.")
    batch_size: Count = setting(64, "Pairs in each step.")
    lr: Auto[Positive] = setting(
        None, "The highest learning rate. Default: 3e-3, 1.5e-3 for a transformer, or 6e-3 with a pointer."
    )
    lr_steps: Auto[Count] = setting(None, "Steps over which the rate rises and falls. Default: the budget.")
    warmup: Auto[Count] = setting(None, "Steps over which it rises. Default: a tenth of those.")
    label_smoothing: Share = setting(
        0.1, "The share of each target's probability that is spread over all tokens. A pointer has none."
    )
    weight_decay: NonNegative = setting(0.1, "Decoupled weight decay.")
    average: Share = setting(0.995, "The memory of the running average of the weights. 0: none.")


class Seq2seqValidation(ValidationSettings):
    every: Auto[Count] = setting(None, "Steps between validations. Default: a tenth of the budget.")
    score: Literal["chrf", "bleu", "exact_match"] = setting(
        "chrf", "The score that picks the best checkpoint, and that `stop_at` refers to."
    )


class Seq2seqEval(Section):
    beam: Annotated[int, Field(ge=1, le=100)] = setting(5, "Hypotheses kept while decoding. 1 is greedy.")
    nbest: Annotated[int, Field(ge=1, le=100)] = setting(
        1, "Above 1, `predict` lists so many translations a line."
    )
    batch_size: Count = setting(128, "Lines decoded together. It does not change the text.")


class Seq2seqSettings(Settings):
    data: PairData
    model: Seq2seqNetwork = section(Seq2seqNetwork)
    train: Seq2seqTraining = section(Seq2seqTraining)
    validation: Seq2seqValidation = section(Seq2seqValidation)
    eval: Seq2seqEval = section(Seq2seqEval)
