"""Measure `is_language` on xSID: python benchmarks/language_check.py FOLDER_OF_CONLL_FILES"""

import argparse
import time
from pathlib import Path

from toolglot.languages.detection import is_language, is_surely_other

LANGUAGES = ("ar", "da", "de", "en", "id", "it", "ja", "lt", "nl", "tr", "zh")


def read_texts(folder: Path, language: str) -> list[str]:
    lines = (folder / f"{language}.valid.conll").read_text("utf-8").splitlines()
    return [line.removeprefix("# text =").strip() for line in lines if line.startswith("# text =")]


def accepted(texts: list[str], language: str) -> int:
    return sum(is_language(text, language) is True for text in texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    corpus = {language: read_texts(folder, language) for language in LANGUAGES}
    others = len(LANGUAGES) - 1
    own = {language: accepted(texts, language) for language, texts in corpus.items()}
    wrong = {
        language: sum(accepted(texts, other) for other in LANGUAGES if other != language)
        for language, texts in corpus.items()
    }
    print("| Language | Texts | Accepted as itself | Accepted as another |\n|---|---|---|---|")
    for name, group in {**{language: (language,) for language in LANGUAGES}, "all": LANGUAGES}.items():
        count = sum(len(corpus[language]) for language in group)
        right, mistaken = (sum(counts[language] for language in group) for counts in (own, wrong))
        print(f"| {name} | {count} | {right / count:.1%} | {mistaken / count / others:.1%} |")

    pairs = [(text, own, asked) for own, texts in corpus.items() for text in texts for asked in LANGUAGES]
    for name, is_own in (("their own language", True), ("another language", False)):
        sure = [is_surely_other(text, asked) for text, own, asked in pairs if (own == asked) == is_own]
        print(f"\nCertainly not in {name}: {sum(sure)} of {len(sure)}")

    start = time.perf_counter()
    for language, texts in corpus.items():
        accepted(texts, language)
    each = (time.perf_counter() - start) / sum(map(len, corpus.values()))
    print(f"\n{each * 1000:.2f} ms a text in its own language, with the detectors loaded")


if __name__ == "__main__":
    main()
