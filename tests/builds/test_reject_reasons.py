"""Scripted conversations go through real builds, and each meets its right fate."""

import json
from collections import Counter
from dataclasses import replace

import pytest
from harness import ROOT, write_recipe
from scripted import Case, ScriptedApi, ScriptedModels, calling, outcomes_of

from toolglot.reviews.store import Review, Reviews, content_digest, query_digest, save_reviews
from toolglot.storage.workspace import Workspace

BERGEN, OSLO = {"town": "Bergen"}, {"town": "Oslo"}
PLAIN = Case("kept", "What is the weather like in Bergen right now?")


@pytest.fixture
def models():
    with ScriptedModels() as server:
        yield server


@pytest.fixture
def play(build, models, tmp_path):
    """Builds with one draw for each case, and returns the outcomes by the cases' names."""
    with ScriptedApi() as api:

        def run(cases, score=None, **settings):
            api.cases = models.cases = cases
            languages = sorted({case.language for case in cases.values()})
            usual = {
                "name": "script",
                "sources": [api.write_spec(tmp_path / "script.json")],
                "languages": languages,
                "rows": len(cases) * len(languages),
                "max_attempts": 1,
                "max_drop": 1,
                "shapes": {"single": 1},
                "split": {"test_share": 0},
                "score": {"audit": 0, **(score or {})},
            }
            recipe = write_recipe(tmp_path / "toolglot.toml", **usual | models.roles() | settings)
            return outcomes_of(build(recipe), cases)

        yield run


def assert_fates(outcomes, cases):
    assert {name: outcome["fate"] for name, outcome in outcomes.items()} == {
        name: case.fate for name, case in cases.items()
    }


def roles_in(outcome):
    return [message["role"] for message in outcome["messages"] if message["role"] != "system"]


def unknown(town):
    return lambda query: (404, {"error": "no such town"}) if query["town"] == town else None


def by_town(query):
    return 200, {"celsius": 14 if query["town"] in ("Bergen", "Bjørgvin") else 9}


def test_a_faulty_candidate_never_reaches_the_solver(play, models):
    other_call = {"query": "Is it cold?", "thought": "I will look.", "calls": [{"name": "plain"}]}
    cases = {
        "plain": PLAIN,
        "refusal": Case("generate: refused", "a", written={"refusal": "I would rather not."}),
        "cut": Case("generate: truncated", "b", written={"content": '{"que', "finish_reason": "length"}),
        "prose": Case("generate: unreadable_reply", "c", written="Here is a fine question for you."),
        "other_tool": Case("generate: invalid_call", "d", written=json.dumps(other_call)),
        "misfit": Case("score: invalid_call", "Is it raining in Bergen?", BERGEN | {"max_age": "fresh"}),
        "no_date": Case("score: impossible_value", "Was it cold on 30 February 2025?", {"day": "2025-02-30"}),
        "german": Case("score: wrong_language", "Kannst du mir bitte sagen, wie das Wetter in Bergen ist?"),
        "script": Case("score: stray_script", "Could you tell me what the погода is like in Bergen today?"),
        "markup": Case("score: leaked_markup", "How warm is it in Bergen this morning?<|im_end|>"),
        "thought": Case("score: leaked_markup", "Is Bergen foggy?", thought="I will look it up.</tool_call>"),
        "get_sky": Case("score: leaked_name", "Please run get_sky for Bergen and tell me what it says."),
        "key": Case("score: leaked_name", "The weather in Bergen, with max_age 5", BERGEN | {"max_age": 5}),
        "dull": Case("score: low_score", "Tell me something about the air in Bergen.", marks=3),
    }

    assert_fates(play(cases), cases)
    assert models.jobs("plain") == ["write", "score", "solve", "solve", "verdict"]
    assert models.jobs("dull") == ["write", "score"]
    assert all(models.jobs(name) == ["write"] for name in cases.keys() - {"plain", "dull"})


def test_a_faulty_conversation_is_rejected_and_kept_whole(play, models):
    def down_after_the_probe(query):
        return (500, {}) if models.jobs("down") else None

    cases = {
        "plain": PLAIN,
        "memory": Case("answer: solver_disagreed", "Is Bergen wet today?", solver=["It always rains there."]),
        "elsewhere": Case(
            "answer: solver_disagreed",
            "How cold is Bergen?",
            api=by_town,
            solver=[calling("elsewhere", OSLO)],
        ),
        "as_text": Case("answer: leaked_markup", "Any sun in Bergen?", solver=['as_text(town="Bergen")']),
        "nowhere": Case(
            "answer: call_failed", "Is it warm in Atlantis?", {"town": "Atlantis"}, api=unknown("Atlantis")
        ),
        "down": Case("answer: api_unavailable", "Will I need gloves in Bergen?", api=down_after_the_probe),
        "silent": Case("answer: unreadable_reply", "Is there a storm over Bergen?", reply=""),
        "german": Case(
            "answer: wrong_language",
            "Should I pack a scarf for Bergen?",
            reply="Dort sind es im Augenblick 14 Grad, und der Himmel ist leider bewölkt.",
        ),
        "sunny": Case(
            "answer: unfaithful_reply", "Is the sky clear in Bergen?", reply="Yes, it is.", fault="statement"
        ),
        "guess": Case("answer: wrong_call", "What is the weather where my aunt lives?", fault="call"),
        "half": Case("answer: unanswered", "How warm and how windy is Bergen?", fault="unanswered"),
        "garbled": Case(
            "answer: wrong_language",
            "Is Bergen mild now?",
            reply="It is is cloudy the the.",
            fault="language",
        ),
        "simulated": Case("kept", "Take a new reading of the weather in Bergen.", method="post"),
        "boiling": Case(
            "answer: bad_simulation",
            "Measure the temperature in Bergen for me.",
            result={"celsius": 140},
            reply="It is 140 degrees there.",
            method="post",
            fault="simulation",
        ),
        "shapeless": Case(
            "answer: bad_simulation",
            "Have the station in Bergen report its cloud cover.",
            method="post",
            response_schema={"type": "object", "properties": {"sky": {"type": "integer"}}},
        ),
    }

    outcomes = play(cases)

    assert_fates(outcomes, cases)
    sunny, nowhere, elsewhere = outcomes["sunny"], outcomes["nowhere"], outcomes["elsewhere"]
    assert roles_in(sunny) == ["user", "assistant", "tool", "assistant"]
    assert (sunny["messages"][-1]["content"], sunny["detail"]) == ("Yes, it is.", "the judge: as scripted")
    assert "sunny" in [tool["function"]["name"] for tool in sunny["tools"]]
    assert roles_in(nowhere) == ["user", "assistant"]
    assert nowhere["detail"].startswith('nowhere({"town": "Atlantis"}): HTTP 404')
    assert elsewhere["messages"][-1]["tool_calls"][0]["function"]["arguments"] == OSLO
    assert elsewhere["calls"][0]["arguments"] == BERGEN
    assert models.shown("simulated", "verdict")[0]["simulated"]
    assert "simulated" not in models.shown("plain", "verdict")[0]


def test_a_solver_may_reach_the_same_answer_in_its_own_way(play, models):
    old_name, fresh = {"town": "Bjørgvin"}, BERGEN | {"max_age": 5}
    cases = {
        "spelling": Case(
            "kept",
            "How warm is it in Bjørgvin?",
            api=by_town,
            reply="It is 14 degrees there.",
            solver=[calling("spelling", old_name)],
        ),
        "option": Case("kept", "What is the very latest on Bergen's sky?", solver=[calling("option", fresh)]),
        "mended": Case(
            "kept",
            "Is it raining in Bergn today?",
            {"town": "Bergn"},
            api=unknown("Bergn"),
            solver=[calling("mended", BERGEN)],
        ),
        "extra": Case(
            "kept", "Do I need a coat in Bergen?", solver=[calling("option", OSLO), calling("extra", BERGEN)]
        ),
        "restless": Case(
            "answer: solver_disagreed",
            "Can we eat outside in Bergen tonight?",
            solver=[calling(name, OSLO) for name in ("option", "extra", "mended")],
        ),
        "writes": Case(
            "answer: solver_disagreed",
            "Take a new reading of the weather in Bergen.",
            method="post",
            solver=[calling("writes", old_name)],
        ),
        "meddles": Case(
            "answer: solver_disagreed",
            "Is there frost in Bergen?",
            solver=[calling("writes", BERGEN), calling("meddles", BERGEN)],
        ),
    }

    outcomes = play(cases, answer={"distractors": len(cases)})

    assert_fates(outcomes, cases)
    made = {name: [call["arguments"] for call in outcomes[name]["calls"]] for name in list(cases)[:4]}
    assert made == {"spelling": [old_name], "option": [fresh], "mended": [BERGEN], "extra": [OSLO, BERGEN]}
    assert (
        'the writer saw no need for option({"town": "Oslo"})' in models.shown("extra", "verdict")[0]["doubts"]
    )


def test_a_judge_settles_doubts_and_without_one_they_reject(play, models):
    cases = {
        "plain": PLAIN,
        "converted": Case(
            "kept",
            "How long has it been raining in Bergen?",
            result={"seconds": 5400},
            reply="It has been raining for 1 hour 30 minutes.",
        ),
        "in_words": Case("kept", "Bergen's weather, at most sixteen minutes old", BERGEN | {"max_age": 16}),
        "invented": Case(
            "answer: unfaithful_reply", "How hot is Bergen?", reply="It is 41 degrees.", fault="statement"
        ),
        "dull": Case("score: low_score", "Tell me something about the air in Bergen.", marks=3),
    }
    cases = {name: replace(case, language="en-NZ") for name, case in cases.items()}

    outcomes = play(cases)

    assert_fates(outcomes, cases)
    [scored], [read] = models.shown("in_words", "score"), models.shown("in_words", "verdict")
    assert scored["doubts"] == read["doubts"] == ["the user does not spell out 16"]
    assert scored["region"] == read["region"] == "New Zealand"
    assert "the reply's 30 is not in the results" in models.shown("converted", "verdict")[0]["doubts"]
    assert "doubts" not in models.shown("plain", "verdict")[0]
    assert outcomes["invented"]["doubts"] == ["the reply's 41 is not in the results"]

    unjudged = play(cases, score={"filter": False})

    assert {name: outcome["fate"] for name, outcome in unjudged.items()} == {
        "plain": "kept",
        "converted": "answer: unfaithful_reply",
        "in_words": "score: ungrounded",
        "invented": "answer: unfaithful_reply",
        "dull": "kept",
    }
    assert "verdict" not in models.jobs("dull")


# The fate of each folder's refused rows. English folders share their queries, so each gets a variety.
REPORTS = {
    "call-markup-in-reply": ("answer: leaked_markup", "en-GB"),
    "thought-tags-in-reply": (None, "en-US"),
    "cut-off-reply": ("answer: truncated", "en-AU"),
    "double-encoded-arguments": (None, "en-CA"),
    "stray-script-in-reply": ("answer: stray_script", None),
    "buddhist-era-years": ("score: impossible_value", None),
    "chinese-mixed-numerals": ("answer: wrong_call", None),
}


def reported_cases():
    for folder, (refused, variety) in REPORTS.items():
        rows = json.loads((ROOT / "tests" / "cases" / "reports" / folder / "rows.json").read_text("utf-8"))
        for number, row in enumerate(rows):
            name = f"{folder.partition('-')[0]}_{number}"
            case = Case(
                refused if row["right"] == "refused" else "kept",
                **{key: row[key] for key in ("query", "thought", "arguments", "result", "reply")},
                language=variety or row["language"],
            )
            if case.fate == "answer: truncated":
                case.reply = {"content": row["reply"], "finish_reason": row["label"]}
            if case.fate == "answer: wrong_call":
                case.fault = "call"
            if row["label"] == "twice":
                case.solver = [calling(name, json.dumps(row["arguments"]))]
            yield name, case


def test_rows_that_broke_other_tools_meet_their_right_fates(play, models):
    cases = dict(reported_cases())

    outcomes = play(cases, answer={"distractors": 0})

    assert_fates(outcomes, cases)
    assert [outcomes[f"thought_{number}"]["messages"][-1]["content"] for number in range(1, 5)] == [
        f"It is {celsius} degrees and cloudy in {town} at the moment."
        for celsius, town in enumerate(["Porto", "Graz", "Turku", "Ghent"], 15)
    ]
    assert models.shown("buddhist_1", "verdict")[0]["doubts"] == ['the user does not spell out "2019-09-17"']
    assert "the reply's 2569 is not in the results" in models.shown("buddhist_3", "verdict")[0]["doubts"]
    assert models.shown("chinese_3", "verdict")[0]["doubts"] == ["the user does not spell out 64000"]


def test_a_recipes_own_test_of_dialogues_is_used(play, models, tmp_path):
    (template := tmp_path / "prompts" / "answer" / "test_dialogue.j2").parent.mkdir(parents=True)
    template.write_text('{% call turn("user") %}{{ dict(facts, claim=claim) | json }}{% endcall %}')

    def clarified(name, fate, query, question, **more):
        return Case(fate, query, follow_up="In Bergen.", solver=[question, calling(name, BERGEN)], **more)

    cases = {
        "asks": clarified("asks", "kept", "What is the weather like?", "Which town do you mean?"),
        "chats": clarified(
            "chats", "answer: solver_disagreed", "Is it cold outside?", "That may well be.", fault="asks"
        ),
        "odd": clarified(
            "odd",
            "answer: bad_simulation",
            "Take a new reading for me.",
            "Where should I take it?",
            method="post",
            fault="is_plausible",
        ),
    }

    outcomes = play(cases, shapes={"clarify": 1}, prompts="prompts")

    assert_fates(outcomes, cases)
    assert {outcomes[name]["detail"] for name in ("chats", "odd")} == {"the judge: by the recipe's own test"}
    assert models.shown("asks", "verdict")[0]["should"] == ["ask", "call"]


def test_a_sound_row_is_dropped_when_reviewed_surplus_or_known(play, workspace):
    queries = [
        "What is the weather like in Bergen right now?",
        "Should I take a coat when I go out in Bergen?",
        "My sister lives in Bergen, so how cold is it over there?",
        "We are about to leave for Bergen and want the temperature.",
        "Is the sky over Bergen clear at the moment?",
        "Can we eat outside in Bergen tonight?",
    ]
    cases = {f"weather_{number}": Case("kept", query) for number, query in enumerate(queries)}
    (name, row), (other, _) = play(cases, rows=2).items()
    seen = {"query": query_digest(row["query"]), "content": content_digest(row["messages"])}
    review = Review(row=row["id"], **seen, accepted=False, note="too stiff")
    save_reviews(Workspace(workspace), "script", Reviews(by_row={row["id"]: [review]}))

    outcomes = play(cases, rows=2, max_attempts=2)

    assert (outcomes[name]["fate"], outcomes[name]["detail"]) == ("answer: reviewed", "too stiff")
    fates = Counter(outcome["fate"] for outcome in outcomes.values())
    assert fates == {"kept": 2, "answer: reviewed": 1, "snapshot: surplus": 3}

    again = {
        "known": cases[other],
        "first": Case("kept", "How much snow is lying in Bergen this morning?"),
        "second": Case("kept", "How much snow is lying in Bergen this morning?!"),
    }
    outcomes = play(again, name="other", score={"keep_away_from": ["script"]})

    assert outcomes.pop("known")["fate"] == "score: near_benchmark"
    assert sorted(outcome["fate"] for outcome in outcomes.values()) == ["kept", "score: duplicate"]


def test_a_corrected_query_is_checked_and_dated_as_it_now_reads(play, workspace, tmp_path):
    play({"known": PLAIN}, name="benchmark")
    cases = {
        "benchmark": Case("kept", "Should I take a coat when I go out in Bergen?"),
        "one": Case("kept", "Is the sky over Bergen clear at the moment?"),
        "other": Case("kept", "Can we eat outside in Bergen tonight?"),
        "day": Case("kept", "What will the weather be like on 2026-01-16?", {"day": "2026-01-16"}),
    }
    # With a system prompt of one's own, no row is dated by chance.
    (tmp_path / "policy.md").write_text("Be brief.")
    settings = {"score": {"keep_away_from": ["benchmark"]}, "agent": {"system_prompt": "policy.md"}}
    before = play(cases, **settings)
    assert_fates(before, cases)
    assert "2026-01-15" not in before["day"]["messages"][0]["content"]
    corrections = {
        "benchmark": PLAIN.query,
        "other": cases["one"].query,
        "day": "What will the weather be like tomorrow?",
    }
    reviews = Reviews()
    for name, query in corrections.items():
        seen = {"query": query_digest(cases[name].query), "content": content_digest(before[name]["messages"])}
        reviews.add(Review(row=before[name]["id"], **seen, corrected_query=query))
    save_reviews(Workspace(workspace), "script", reviews)

    after = play(cases | {"day": replace(cases["day"], query=corrections["day"])}, **settings)

    assert after["benchmark"]["fate"] == "score: near_benchmark"
    assert sorted([after["one"]["fate"], after["other"]["fate"]]) == ["kept", "score: duplicate"]
    assert "2026-01-15" in after["day"]["messages"][0]["content"]


def test_the_first_turn_of_an_imported_dialogue_is_kept_away_from(play, toolglot, tmp_path):
    def dialogue(name, first):
        frames = [{"service": "Sky", "state": {"active_intent": "Look", "slot_values": {"town": ["Bergen"]}}}]
        system = {"speaker": "SYSTEM", "utterance": "It is cold."}
        later = "Thank you. I would also like to hear about the trains that leave for the mountains."
        asked, thanked = ({"speaker": "USER", "utterance": text, "frames": frames} for text in (first, later))
        return {"dialogue_id": name, "turns": [asked, system, thanked, system]}

    cases = {
        "plain": PLAIN,
        "line": Case("score: near_benchmark", "Should I take a coat when I go out in Bergen?"),
        "lines": Case("score: near_benchmark", "Good morning to you!\nCan we eat outside in Bergen tonight?"),
    }
    (folder := tmp_path / "test").mkdir()
    service = {"service_name": "Sky", "slots": [], "intents": [{"name": "Look", "required_slots": ["town"]}]}
    (folder / "schema.json").write_text(json.dumps([service]))
    (folder / "d.json").write_text(
        json.dumps([dialogue(name, cases[name].query) for name in ("line", "lines")])
    )
    assert toolglot("import", "sgd", folder, "--name", "talks", "--json").json["rows"] == 2

    assert_fates(play(cases, score={"keep_away_from": ["talks"]}), cases)


def test_a_tool_is_on_probation_until_it_has_its_rounds(play):
    cases = {
        "new": replace(PLAIN, fate="probe: on_probation"),
        "simulated": Case("kept", "Take a new reading of the weather in Bergen.", method="post"),
    }

    assert_fates(play(cases, rows=1, probe={"rounds": 2}), cases)
    assert play(cases, probe={"rounds": 2})["new"]["fate"] == "kept"


@pytest.mark.slow
def test_a_query_far_from_its_tools_description_is_off_topic(play, models):
    cases = {
        "plain": PLAIN,
        "spanish": Case(
            "kept",
            "¿Qué tiempo hace ahora mismo en Bergen?",
            reply="Ahora mismo hay 14 grados y el cielo está nublado.",
            language="es",
            thought="Tengo que consultar el tiempo que hace en esa ciudad.",
        ),
        "violin": Case("score: off_topic", "Who could repair the bow of my violin in Bergen?"),
    }

    assert_fates(play(cases, score={"min_similarity": 0.3}), cases)
    assert models.jobs("violin").count("score") == 0
