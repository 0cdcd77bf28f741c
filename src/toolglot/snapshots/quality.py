"""Figures on the judges and on diversity, for the manifest."""

import math
from collections.abc import Iterable
from itertools import combinations, pairwise

import pandas as pd

from toolglot.canonical import JsonObject
from toolglot.languages.words import tokens
from toolglot.recipes.recipe import Recipe
from toolglot.rows import Score
from toolglot.tools import SEARCH

_THRESHOLDS = (3.0, 3.5, 4.0, 4.2, 4.6, 5.0)


def judging(recipe: Recipe, judged: Iterable[JsonObject]) -> JsonObject:
    """`judged` holds the `id`, `language` and `scores` of every candidate that the judges saw, kept or not."""

    def passes(score: Score, language: str) -> list[bool]:
        return [score.passes(at, recipe.score.floor) for at in (recipe.threshold(language), *_THRESHOLDS)]

    levels = list(map(str, _THRESHOLDS))
    scores = pd.DataFrame(
        (
            (row["id"], row["language"], score.judge, score.mean, *passes(score, row["language"]))
            for row in judged
            for score in map(Score.model_validate, row["scores"])
        ),
        columns=["id", "language", "judge", "mean", "passed", *levels],
    )
    if scores.empty:
        return {}
    by_all_judges = scores.groupby(["language", "id"])[levels].all()
    verdicts = scores.astype({"passed": float}).pivot(index="id", columns="judge", values="passed")
    return {
        "mean_score": scores.groupby(["language", "judge"])["mean"].mean().round(2).unstack(0).to_dict(),
        "yield_by_threshold": by_all_judges.groupby("language").mean().round(3).to_dict("index"),
        "judge_agreement": [
            _agreement(verdicts[list(pair)].dropna()) for pair in combinations(verdicts.columns, 2)
        ],
    }


def _agreement(verdicts: pd.DataFrame) -> JsonObject:
    first, second = (verdicts[judge] for judge in verdicts.columns)
    observed = float((first == second).mean())
    by_chance = float(first.mean() * second.mean() + (1 - first.mean()) * (1 - second.mean()))
    return {
        "judges": list(verdicts.columns),
        "rows": len(verdicts),
        "agreement": round(observed, 3),
        "kappa": round((observed - by_chance) / (1 - by_chance), 3) if by_chance < 1 else None,
    }


def diversity(samples: dict[str, list[JsonObject]], tools: int) -> JsonObject:
    """Per language, from a sample of rows with their `query` and `calls`."""
    return {language: _diversity(rows, tools) for language, rows in samples.items()}


def _diversity(rows: list[JsonObject], tools: int) -> JsonObject:
    queries = [tokens(row["query"]) for row in rows]
    pairs = [pair for query in queries for pair in pairwise(query)]
    shares = pd.Series(
        [call["name"] for row in rows for call in row["calls"] if call["name"] != SEARCH]
    ).value_counts(normalize=True)
    entropy = -sum(share * math.log(share) for share in shares)
    return {
        "sampled_rows": len(rows),
        "median_words": float(pd.Series(map(len, queries)).median()),
        "distinct_word_pairs": round(len(set(pairs)) / max(1, len(pairs)), 3),
        "distinct_openings": round(len({tuple(query[:3]) for query in queries}) / len(queries), 3),
        "tools_called": len(shares),
        "tool_evenness": round(entropy / math.log(tools), 3) if tools > 1 else 1.0,
    }
