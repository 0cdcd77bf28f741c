import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from toolglot.languages.detection import is_language, without_values

SENTENCES = {
    "en": "Could you tell me when the next public holiday is?",
    "es": "¿Puedes decirme cuándo es el próximo día festivo?",
    "fr": "Peux-tu me dire quand tombe le prochain jour férié ?",
    "de": "Kannst du mir sagen, wann der nächste Feiertag ist?",
    "pt": "Você pode me dizer quando é o próximo feriado?",
    "it": "Puoi dirmi quando sarà il prossimo giorno festivo?",
    "pl": "Czy możesz mi powiedzieć, kiedy jest następne święto?",
    "tr": "Bir sonraki resmi tatilin ne zaman olduğunu söyler misin?",
    "vi": "Bạn có thể cho tôi biết ngày lễ tiếp theo là khi nào không?",
    "ru": "Подскажи, пожалуйста, когда будет следующий праздник?",
    "uk": "Підкажи, будь ласка, коли буде наступне свято?",
    "ar": "هل يمكنك أن تخبرني متى تكون العطلة الرسمية القادمة؟",
    "fa": "می‌توانی بگویی تعطیلی رسمی بعدی چه روزی است؟",
    "hi": "क्या आप बता सकते हैं कि अगली छुट्टी कब है?",
    "ne": "अर्को सार्वजनिक बिदा कहिले पर्छ भनेर बताउन सक्नुहुन्छ?",
    "he": "מתי החג הבא?",
    "th": "วันหยุดครั้งต่อไปคือวันไหน",
    "ko": "다음 공휴일이 언제인지 알려 주세요.",
    "ja": "次の祝日はいつか教えてください。",
    "zh-Hans": "请告诉我下一个假日是什么时候。",
    "zh-Hant": "請告訴我下一個假日是什麼時候。",
}


@pytest.mark.parametrize("tag", SENTENCES)
def test_a_tag_accepts_its_own_language_and_no_other(tag):
    verdicts = {language: is_language(text, tag) for language, text in SENTENCES.items()}
    assert verdicts == {language: language == tag for language in SENTENCES}


def test_a_language_that_langdetect_lacks_is_judged_too():
    assert is_language("Esango al didazu noiz den hurrengo jaieguna?", "eu") is True
    assert {is_language(text, "eu") for text in SENTENCES.values()} == {False}


@pytest.mark.parametrize(
    ("language", "same", "different"),
    [
        ("pt", ["PT-br", "pt_PT", "por", "pt-BR-u-ca-gregory", "pt-x-cyrl"], ["es-419", "de-CH-1996"]),
        ("zh-Hans", ["zh", "zh-CN", "ZH-sg", "cmn", "zh-cmn-Hans-TW"], ["zh-TW", "zh-hk", "ja-JP"]),
        ("zh-Hant", ["zh", "zh-TW", "zh-Hant-CN"], ["zh-CN"]),
        ("he", ["iw"], ["ar-EG"]),
        ("en", ["en-IN"], ["no", "nn", "ms", "fil", "tl", "sr", "sr-Latn", "bs", "sw", "kk", "am", "ckb"]),
    ],
)
def test_any_spelling_of_a_tag(language, same, different):
    verdicts = {tag: is_language(SENTENCES[language], tag) for tag in same + different}
    assert verdicts == dict.fromkeys(same, True) | dict.fromkeys(different, False)


@pytest.mark.parametrize(
    ("text", "tag", "expected"),
    [
        ("東京駅周辺天気予報", "ja", True),
        ("東京駅周辺天気予報", "zh", False),
        ("我想知道明天的天氣", "ja", False),
        ("我想知道去ディズニーランド怎么走", "zh", True),
        ("What is the weather in 東京?", "ja", False),
        ("What is the weather in 東京?", "en", True),
        ("New Yorkの天気は？", "ja", True),
        ("https://example.org/the/weather/today?in=town と user_name と getWeatherNow を確認", "ja", True),
        ("WHAT IS THE WEATHER LIKE TODAY?", "en", True),
        ("WHAT IS THE WEATHER LIKE TODAY?", "es", False),
        ("Koliko je sati u ovom gradu danas?", "sr", True),
        ("Koliko je sati u ovom gradu danas?", "sr-Cyrl", False),
    ],
)
def test_mixed_and_unusual_writing(text, tag, expected):
    assert is_language(text, tag) is expected


@pytest.mark.parametrize(
    "text", ["", "12:30 😀", "EUR USD", "DE89370400 a@example.org get_weather", "\ud800"]
)
def test_a_text_without_words_cannot_be_told(text):
    assert is_language(text, "en") is None


@pytest.mark.parametrize("tag", ["", "und", "zzz", "gl", "hi-Latn", "en-Qaaa", "not a tag", "x-private", "-"])
def test_a_language_that_no_detector_knows_cannot_be_told(tag):
    assert is_language(SENTENCES["en"], tag) is None


@pytest.mark.parametrize(
    ("text", "values", "expected"),
    [
        ("Wetter in NEW YORK, bitte", ["York", "New York", ""], "Wetter in , bitte"),
        ("en español, en general", ["en", "a"], "español, general"),
        ("İzmir ve Ankara", ["ankara"], "İzmir ve"),
        ("Parisの天気と東京の天気", ["Paris", "東京"], "の天気と の天気"),
        ("Ma\u0301laga (c++) 12 123", ["Málaga", "(c++)", "12"], "123"),
    ],
)
def test_without_values(text, values, expected):
    assert without_values(text, values) == expected


def test_threads_get_the_same_answers():
    with ThreadPoolExecutor(8) as pool:
        verdicts = list(pool.map(is_language, [*SENTENCES.values()] * 4, [*SENTENCES] * 4))
    assert set(verdicts) == {True}


def test_detectors_load_only_when_needed():
    code = """
import sys
from toolglot.languages.detection import is_language
print(is_language("こんにちは", "ja"), {"lingua", "langdetect", "numpy"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "True set()"


def test_accuracy_on_short_real_queries(corpus):
    languages = ["ar", "da", "de", "en", "id", "it", "ja", "lt", "nl", "tr", "zh"]
    own, other = [], []
    for language in languages:
        lines = (corpus / "datasets" / "xsid" / f"{language}.valid.conll").read_text("utf-8").splitlines()
        texts = [line.removeprefix("# text =") for line in lines if line.startswith("# text =")]
        verdicts = [is_language(text, language) is True for text in texts]
        assert sum(verdicts) >= 0.88 * len(texts), language
        own += verdicts
        other += [
            is_language(text, tag) is True for text in texts[::5] for tag in languages if tag != language
        ]
    assert sum(own) >= 0.95 * len(own)
    assert sum(other) <= 0.02 * len(other)
