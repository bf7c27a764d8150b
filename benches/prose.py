"""Seeded text with the byte patterns of chat: several scripts, line breaks, quotes, lists, code and emoji."""

from itertools import accumulate
from random import Random

_WORDS = {
    "en": "the to and of a you is in that for it with on this can your be as are if or not we will from which "
    "first then because should before after order file value result change check request account delivery "
    "example function problem different available information recommend configuration don't it's",
    "de": "die und der in zu das ist nicht mit sie für auf ein wir können wenn auch über werden müssen zunächst "
    "Größe Frage Lösung Beispiel Änderung natürlich Straße Möglichkeit Zusammenhang Entscheidung außerdem",
    "fr": "de la le et les à un est que pour vous dans une pas sur avec être très déjà après où problème réponse "
    "exemple première façon qualité données l'année d'abord généralement nécessaire français cœur",
    "ru": "и в не на что с это как для по вы можно если или при чтобы нужно также время вопрос ответ пример "
    "сначала работа данные решение поэтому например результат возможность использовать следующий",
    "zh": "的 是 在 和 了 我们 可以 一个 这个 如果 需要 问题 使用 因为 所以 时间 方法 数据 首先 然后 结果 建议 "
    "例如 选择 通过 重要 不同 情况 提供 学习",
    "ja": "の は を に が と で です ます する こと から ため この 場合 必要 方法 質問 まず 確認 問題 時間 "
    "ください できます について データ ファイル ユーザー 例えば おすすめ",
}
_VOCABULARY = {language: words.split() for language, words in _WORDS.items()}
# Zipf's law: a few short words make up most of a text.
_WEIGHTS = {
    language: list(accumulate(1 / (rank + 3) for rank in range(len(words)))) for language, words in _VOCABULARY.items()
}
_UNSPACED = ("zh", "ja")
LANGUAGES = tuple(_WORDS)


def words(rng: Random, language: str, count: int) -> str:
    chosen = rng.choices(_VOCABULARY[language], cum_weights=_WEIGHTS[language], k=count)
    return ("" if language in _UNSPACED else " ").join(chosen)


def sentence(rng: Random, language: str) -> str:
    comma, stop = ("，", "。") if language in _UNSPACED else (", ", ".")
    clauses = [words(rng, language, rng.randint(3, 9)) for _ in range(rng.randint(1, 3))]
    flourish = rng.random()
    if flourish < 0.06:
        clauses[-1] = f'"{clauses[-1]}"'
    elif flourish < 0.16:
        clauses[-1] += f" {rng.randint(2, 2030)}"
    text = comma.join(clauses)
    return text[0].upper() + text[1:] + stop


def paragraph(rng: Random, language: str) -> str:
    return " ".join(sentence(rng, language) for _ in range(rng.randint(1, 3)))


def code(rng: Random, lines: int) -> str:
    def line() -> str:
        name, function, label = (words(rng, "en", 2).replace(" ", "_") for _ in range(3))
        return f'{"    " * rng.randrange(3)}{name} = {function}("{label}", {rng.randrange(100)})'

    return "\n".join(line() for _ in range(lines))


def answer(rng: Random, language: str) -> str:
    """Markdown, as a model writes it."""
    blocks = [paragraph(rng, language)]
    while rng.random() < 0.6:
        kind = rng.random()
        if kind < 0.6:
            blocks.append(paragraph(rng, language))
        elif kind < 0.9:
            blocks.append("\n".join(f"{n}. {sentence(rng, language)}" for n in range(1, rng.randint(3, 6))))
        else:
            blocks.append(f"```python\n{code(rng, rng.randint(2, 10))}\n```")
    if rng.random() < 0.04:
        blocks[-1] += " " + rng.choice("🙂👍🎉🚀")
    return "\n\n".join(blocks)
