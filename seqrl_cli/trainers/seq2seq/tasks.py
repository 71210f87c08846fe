"""Generated translation tasks. Each function draws one pair."""

import datetime
from random import Random

from seqrl_cli.tables.pairs import Pair
from seqrl_cli.trainers.seq2seq.settings import PairData

LETTERS = "abcdefghijklmnopqrst"
MONTHS = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September",
    "October", "November", "December",
)  # fmt: skip
SMALL = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
)  # fmt: skip
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")

# An invented language. A noun's last letter is its gender, which articles and adjectives take on.
NOUNS = {
    "cat": "mira", "dog": "bolo", "bird": "tika", "fox": "veno", "girl": "nula", "king": "rado",
    "queen": "sefa", "farmer": "gumo", "frog": "plopa", "horse": "kelo", "owl": "huva", "poet": "limo",
}  # fmt: skip
ADJECTIVES = {"big": "grom", "small": "pik", "red": "rub", "old": "vet", "happy": "jol", "quiet": "sus"}
VERBS = {"see": "vid", "like": "am", "follow": "sek", "help": "jud", "find": "trov", "call": "vok"}
PLACES = {"near": "pe", "behind": "dor", "with": "kun"}


def generate(data: PairData) -> list[Pair]:
    """Distinct pairs, so that no input can be in two of the three sets."""
    draw = {"copy": copy, "reverse": reverse, "dates": dates, "numbers": numbers, "grammar": grammar}
    rng = Random(data.seed)
    task = draw[str(data.task)]
    targets = dict(task(rng, data.length) for _ in range(data.size))
    return list(targets.items())


def copy(rng: Random, longest: int) -> Pair:
    text = " ".join(rng.choices(LETTERS, k=rng.randint(3, longest)))
    return text, text


def reverse(rng: Random, longest: int) -> Pair:
    text, _ = copy(rng, longest)
    return text, text[::-1]


def dates(rng: Random, longest: int) -> Pair:
    date = datetime.date(1900, 1, 1) + datetime.timedelta(rng.randrange(73_000))
    day = date.day
    month = MONTHS[date.month - 1]
    year = date.year
    spellings = [
        f"{day} {month} {year}",
        f"{month} {day}, {year}",
        f"{day:02}-{month[:3]}-{year}",
        f"{day}.{date.month}.{year}",
        f"{month[:3].upper()} {day} {year}",
    ]
    return rng.choice(spellings), date.isoformat()


def numbers(rng: Random, longest: int) -> Pair:
    number = rng.randrange(10 ** rng.choice([3, 4, 5, 6, 6, 6]))
    return str(number), in_words(number)


def in_words(number: int) -> str:
    if number < 20:
        return SMALL[number]
    if number >= 1000:
        unit, name = 1000, "thousand"
    elif number >= 100:
        unit, name = 100, "hundred"
    else:
        unit, name = 10, ""
    count, rest = divmod(number, unit)
    head = f"{in_words(count)} {name}" if name else TENS[count - 2]
    return f"{head} {in_words(rest)}" if rest else head


def grammar(rng: Random, longest: int) -> Pair:
    """English is subject, verb, object. The other language ends with the verb, then its negation."""
    subject, doer, plural = noun_phrase(rng)
    thing, done_to, _ = noun_phrase(rng)
    verb = rng.choice(list(VERBS))
    negated = rng.random() < 0.3
    english = f"{'do' if plural else 'does'} not {verb}" if negated else verb + "s" * (not plural)
    other = VERBS[verb] + ("en" if plural else "et") + " ne" * negated
    return f"{subject} {english} {thing}", f"{doer} {done_to} {other}"


def noun_phrase(rng: Random, nested: bool = False) -> tuple[str, str, bool]:
    """Adjectives follow the noun in mirror order, and agree with it in gender and number."""
    noun = rng.choice(list(NOUNS))
    plural = rng.random() < 0.4
    adjectives = rng.sample(list(ADJECTIVES), rng.choice([0, 1] if nested else [0, 1, 1, 2]))
    ending = NOUNS[noun][-1] + "s" * plural
    english = ["the", *adjectives, noun + ("es" if noun == "fox" else "s") * plural]
    stems = ["l", NOUNS[noun][:-1]] + [ADJECTIVES[adjective] for adjective in reversed(adjectives)]
    other = [stem + ending for stem in stems]
    if not nested and rng.random() < 0.25:
        place = rng.choice(list(PLACES))
        inner_english, inner_other, _ = noun_phrase(rng, nested=True)
        english += [place, inner_english]
        other += [inner_other, PLACES[place]]
    return " ".join(english), " ".join(other), plural
