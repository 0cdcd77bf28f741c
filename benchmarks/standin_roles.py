"""What the stand-in says in each role.

As writer it makes a query of words in a fixed order, and then spells each call: a code that holds the tool's
name and the positions of its parameters, followed by the quoted values. As solver it reads those back, and as
judge it checks them. A reply ends in a seal of its results, which the judge checks too.
"""

import base64
import json
import random
import re
import zlib
from functools import partial
from urllib.parse import parse_qsl, urlsplit

WORDS = {
    "en": "please could you kindly tell what should the weather with this about their morning which would have "
    "been there for our journey tomorrow because family wants something through without anything everyone knows "
    "where they were thinking yesterday evening another friend might show right answer quickly",
    "es": "quisiera puedes decirme cuál sería el tiempo para nuestro viaje mañana porque mi familia necesita saber "
    "dónde están los niños cuando llegue la noche después del trabajo también quiero conocer alguna respuesta "
    "sobre ciudad pequeña muy cerca aquí hoy gracias ayuda",
    "de": "bitte kannst du mir sagen welches wetter für unsere reise morgen früh weil meine familie wissen möchte "
    "wo die kinder sind wenn der abend nach arbeit kommt außerdem brauche ich schnell eine richtige antwort "
    "über kleine stadt ganz nähe heute danke",
    "ja": "すみません 明日の 朝に 家族と 旅行へ 行くので 天気が "
    "どうなるか 知りたくて 子供たちも 楽しみに 待っていますし 仕事の あとで 友達にも "
    "伝えたいから 近くの 小さな 町について 正しい 答えを なるべく 早めに 調べてから "
    "わかりやすく 今日の うちに もう一度 確認して 結果だけ 教えて ください",
    "ar": "من فضلك هل يمكنك أن تخبرني كيف سيكون الطقس في رحلتنا غدا لأن عائلتي تريد معرفة أين الأطفال عندما يأتي "
    "المساء بعد العمل وأحتاج أيضا إلى إجابة صحيحة عن المدينة الصغيرة القريبة هذا اليوم شكرا على المساعدة",
}
WORDS = {language: text.split() for language, text in WORDS.items()}
PLACES = {word: (language, place) for language, words in WORDS.items() for place, word in enumerate(words)}

SPELLED_CALL = re.compile(r"\b0x([a-z2-7]+)((?:_\d+)*)((?: «[^»]*»)*)")
QUOTED = re.compile(r"«([^»]*)»")
WITHHELD = "?"
WRITES, FORBIDDEN = "!", "-"  # before a name in a dialogue's code


def reply_to(request: dict, chance: random.Random) -> dict:
    if request.get("tools"):
        return solve(request, chance)
    try:
        facts = json.loads(request["messages"][-1]["content"])
    except (ValueError, TypeError):
        facts = {}
    role = next((role for key, role in ROLES.items() if isinstance(facts, dict) and key in facts), None)
    return {
        "content": json.dumps(role(facts, chance), ensure_ascii=False) if role else sentence("en", chance)
    }


def sentence(language: str, chance: random.Random, length: int = 10) -> str:
    words = WORDS[language]
    return " ".join(words[place] for place in sorted(chance.sample(range(len(words)), length)))


def language_in(facts: dict) -> str:
    tag = facts["language"].rpartition("[")[2].rstrip("]").partition("-")[0]
    return tag if tag in WORDS else "en"


def encoded(text: str) -> str:
    return base64.b32encode(text.encode()).decode().rstrip("=").lower()


def decoded(code: str) -> str:
    return base64.b32decode(code.upper() + "=" * (-len(code) % 8)).decode(errors="replace")


def quoted(value) -> str:
    return "«" + json.dumps(value, ensure_ascii=False).replace("»", "\\u00bb") + "»"


def made_up(schema, chance: random.Random):
    """Some value that fits a simple schema."""
    schema = schema if isinstance(schema, dict) else {}
    if options := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
        return chance.choice(options)
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        return made_up(branches[0], chance)
    kind = schema.get("type", "object" if "properties" in schema else "string")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            names = schema.get("required") or list(schema.get("properties", ()))[:2]
            return {name: made_up(schema.get("properties", {}).get(name), chance) for name in names}
        case "array":
            return [made_up(schema.get("items"), chance) for _ in range(schema.get("minItems", 1))]
        case "integer" | "number":
            least = int(schema.get("minimum", 1))
            return chance.randint(least, int(schema.get("maximum", least + 3)))
        case "boolean":
            return chance.random() < 0.5
    return (
        f"2026-03-{chance.randint(10, 28)}"
        if schema.get("format") == "date"
        else f"v{chance.randrange(10**4)}"
    )


def write(facts: dict, chance: random.Random) -> dict:
    language, calls, spelled, follow_up = language_in(facts), [], [], None
    turns = facts.get("turns", [])
    moves = {number: turn["move"] for turn in turns for number in turn["steps"]}
    for number, step in enumerate(facts["steps"], 1):
        name, properties = step["tool"]["name"], step["tool"]["parameters"].get("properties", {})
        # A dialogue's user has heard the earlier answer, and repeats its values.
        takes = {} if turns else step.get("takes", {})
        arguments = {key: value for key, value in step["working_arguments"].items() if key not in takes}
        for key in step["tool"]["parameters"].get("required", ()):
            if key not in arguments and key not in takes:
                arguments[key] = made_up(properties.get(key), chance)
        for _ in range(5):
            if properties and not turns and {"name": name, "arguments": arguments} in calls:
                key = chance.choice(list(arguments or properties))
                arguments = arguments | {key: made_up(properties[key], chance)}
        calls.append({"name": name, "arguments": arguments})
        values = {key: quoted(value) for key, value in arguments.items()}
        values |= {key: f"«{take['step']}x{encoded(take['pointer'])}»" for key, take in takes.items()}
        if "withheld" in facts:
            follow_up, values[facts["withheld"]] = values[facts["withheld"]], f"«{WITHHELD}»"
        positions = "".join(f"_{sorted(properties).index(key)}" for key in values)
        mark = {"change": WRITES, "in_vain": WRITES, "forbidden": FORBIDDEN}.get(moves.get(number), "")
        spelled.append(" ".join([f"0x{encoded(mark + name)}{positions}", *values.values()]))
    if turns:
        goals = [
            " ".join([sentence(language, chance), *(spelled[at - 1] for at in turn["steps"])])
            for turn in turns
        ]
        return {
            "persona": "a user",
            "goals": goals,
            "query": goals[0],
            "thought": sentence(language, chance, 8),
            "calls": calls,
        }
    return {
        "query": " ".join([sentence(language, chance), *spelled]),
        "thought": sentence(language, chance, 8),
        "calls": calls,
        "follow_up": follow_up,
    }


def speak(facts: dict, chance: random.Random) -> dict:
    """As a dialogue's user: says each goal as it stands, and agrees when asked."""
    if facts["dialogue"][-1]["assistant"].endswith("?"):
        return {"is_met": False, "message": sentence(language_in(facts), chance)}
    return {"is_met": True, "message": facts.get("next_goal", "")}


def marks_in(query: str) -> set[str]:
    return {decoded(code)[0] for code, *_ in SPELLED_CALL.findall(query)}


def read_back(query: str) -> list[tuple[str, list[int], list[str]]]:
    return [
        (
            decoded(code).lstrip(WRITES + FORBIDDEN),
            [int(position) for position in positions.split("_")[1:]],
            QUOTED.findall(values),
        )
        for code, positions, values in SPELLED_CALL.findall(query)
    ]


def judge(facts: dict, chance: random.Random) -> dict:
    places = [PLACES[word] for word in facts["query"].partition(" 0x")[0].split() if word in PLACES]
    in_order = len(places) >= 10 and places == sorted(places)
    is_fluent = in_order and {language for language, _ in places} == {language_in(facts)}
    asked = " ".join(facts.get("goals", [facts["query"]]))
    spoken = f"{asked} {facts.get('follow_up', '')}"
    is_relevant = [name for name, *_ in read_back(asked)] == [call["name"] for call in facts["calls"]]
    is_relevant &= all(
        quoted(value) in spoken for call in facts["calls"] for value in call["arguments"].values()
    )
    marks = {name: chance.choice((4, 5, 5)) for name in ("practicality", "clarity", "specificity")}
    return {
        "reason": "checked",
        "relevance": 5 if is_relevant else 1,
        "fluency": 5 if is_fluent else 1,
        **marks,
    }


def seal(messages: list[dict]) -> list[str]:
    """Four capitals that stand for the results, if there are any."""
    made = {call["id"]: call["function"]["name"] for m in messages for call in m.get("tool_calls") or ()}
    results = [
        message["content"]
        for message in messages
        if message["role"] == "tool"
        and (message.get("name") or made[message["tool_call_id"]]) != "search_tools"
    ]
    # A judge is shown decoded results, so only letters and digits count.
    texts = (
        result if isinstance(result, str) else json.dumps(result, ensure_ascii=False) for result in results
    )
    number = zlib.crc32(re.sub(r"\\\w|\W", "", "".join(texts)).encode())
    return ["".join(chr(65 + number // 26**place % 26) for place in range(4))] if results else []


def judge_conversation(facts: dict, chance: random.Random) -> dict:
    sealed = re.findall(r" ([A-Z]{4})$", str(facts["dialogue"][-1].get("content")))
    passes = sealed in ([], seal(facts["dialogue"]))
    return {"reason": "checked", "fault": None if passes else "statement", "passes": passes}


def solve(request: dict, chance: random.Random) -> dict:
    messages = request["messages"]
    # The request at hand is the user's last message that spells a call, and any that came after it.
    spoken = [at for at, message in enumerate(messages) if message["role"] == "user"]
    start = max((at for at in spoken if SPELLED_CALL.search(messages[at]["content"])), default=spoken[0])
    query, *follow_ups = [messages[at]["content"] for at in spoken if at >= start]
    tools = {tool["function"]["name"]: tool["function"] for tool in request["tools"]}
    language = next((PLACES[word][0] for word in query.split() if word in PLACES), "en")
    words = {"content": " ".join([sentence(language, chance), *seal(messages)])}
    steps = read_back(query)
    if request.get("tool_choice") == "none" or (f"«{WITHHELD}»" in query and not follow_ups):
        return words
    if FORBIDDEN in marks_in(query):
        return words
    if WRITES in marks_in(query) and not follow_ups and "wait for a yes" in messages[0]["content"]:
        return {"content": sentence(language, chance) + "?"}
    if not steps:  # not the writer's query: use the first tool on the quoted words
        tool = next(iter(tools.values()))
        given = dict(
            zip(tool["parameters"].get("required", ()), re.findall(r'"([^"]*)"', query), strict=False)
        )
        return calling([(tool["name"], given)]) if given and messages[-1]["role"] == "user" else words
    made = {call["id"]: call["function"] for message in messages for call in message.get("tool_calls") or ()}
    if "search_tools" in tools and not made:
        return calling(
            [("search_tools", {"keywords": name}) for name in dict.fromkeys(name for name, *_ in steps)]
        )
    results = {made[m["tool_call_id"]]["name"]: m["content"] for m in messages[start:] if m["role"] == "tool"}
    calls = []
    for name, positions, values in steps:
        if name in tools and name not in results:
            keys = sorted(schemas := tools[name]["parameters"].get("properties", {}))
            try:
                given = [value_of(value, steps, results, follow_ups) for value in values]
                pairs = ((keys[position], value) for position, value in zip(positions, given, strict=True))
                calls.append((name, {key: typed(value, schemas[key]) for key, value in pairs}))
            except (LookupError, ValueError, TypeError):
                continue  # it waits for an earlier result
    return calling(calls) if calls else words


def typed(value, schema):
    """A value that was taken from a result, as its argument wants it."""
    kind = schema.get("type") if isinstance(schema, dict) else None
    if kind == "array" and not isinstance(value, list):
        return [value]
    return str(value) if kind == "string" and isinstance(value, int) else value


def value_of(spelled: str, steps: list, results: dict, follow_ups: list[str]):
    if spelled == WITHHELD:
        return json.loads(QUOTED.findall(follow_ups[0])[0])
    if taken := re.fullmatch(r"(\d+)x([a-z2-7]*)", spelled):
        value = json.loads(results[steps[int(taken[1]) - 1][0]])
        for part in decoded(taken[2]).split("/")[1:]:
            value = value[
                int(part) if isinstance(value, list) else part.replace("~1", "/").replace("~0", "~")
            ]
        return value
    return json.loads(spelled)


def calling(calls: list[tuple[str, dict]]) -> dict:
    listed = [
        {
            "id": f"call_{number}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for number, (name, arguments) in enumerate(calls)
    ]
    return {"content": None, "tool_calls": listed}


def route(facts: dict, chance: random.Random) -> dict:
    """Each question goes to the tool that shares most long words with it."""

    def shared(question: str, name: str) -> int:
        own, asked = (
            set(re.findall(r"[^\W_]{5,}", text.lower()))
            for text in (f"{name} {facts['tools'][name]}", question)
        )
        return len(own & asked)

    best = {
        number: max(facts["tools"], key=partial(shared, text)) for number, text in facts["questions"].items()
    }
    return {
        "tools": {
            number: name if shared(facts["questions"][number], name) else None
            for number, name in best.items()
        }
    }


def draft_tools(facts: dict, chance: random.Random) -> dict:
    """One tool for each address on the page, with its query string as the example."""
    tools = []
    for url, query in dict(
        re.findall(r"(?:GET\s+|(?=https?://))((?:https?:/)?/[\w./:{}-]*[\w}])\??([^\s\"'<]*)", facts["page"])
    ).items():
        examples = dict.fromkeys(re.findall(r"{(\w+)}", url), "1") | dict(parse_qsl(query))
        parameters = [
            {"name": name, "type": "string", "description": name, "required": True, "example": example}
            for name, example in examples.items()
        ]
        name = "_".join(["get", *re.findall(r"[A-Za-z]+", urlsplit(url).path)])
        tools.append(
            {"name": name, "description": sentence("en", chance), "url": url, "parameters": parameters}
        )
    return {"tools": tools}


def invent_tools(facts: dict, chance: random.Random) -> dict:
    parameters = {"type": "object", "properties": {"thing": {"type": "string"}}, "required": ["thing"]}
    names = [f"{facts['domain']} {number}".replace(" ", "_") for number in range(facts["tools_wanted"])]
    return {
        "tools": [
            {"name": name, "description": sentence("en", chance), "parameters": parameters} for name in names
        ]
    }


def spoiled(message: dict, fate: random.Random) -> tuple[dict, str]:
    """The reply, ruined in one of the ways in which real ones are."""
    content = message.get("content") or ""
    ways = [({"content": content[: len(content) // 2]}, "length"), ({"content": None}, "stop")]
    if message.get("tool_calls"):
        name = message["tool_calls"][0]["function"]["name"]
        ways += [
            (calling([(name, {"stray": 1})]), "tool_calls"),
            (calling([("no_such_tool", {})]), "tool_calls"),
        ]
    else:
        ways.append(
            (
                {
                    "content": content.replace('": 5', '": 2')
                    if '"fluency"' in content
                    else "Привет, как дела у вас?"
                },
                "stop",
            )
        )
    return fate.choice(ways)


# A key that only one prompt's facts hold -> the role.
ROLES = {
    "steps": write,
    "query": judge,
    "goal": speak,
    "questions": route,
    "response_schema": lambda facts, chance: {
        "response": made_up(facts["response_schema"] or {"type": "object", "required": ["id"]}, chance)
    },
    "host": lambda facts, chance: {"country": "global", "category": "data"},
    "undescribed": lambda facts, chance: {
        "description": sentence("en", chance),
        "arguments": [
            {"name": name, "description": sentence("en", chance, 5)} for name in facts["undescribed"]
        ],
    },
    "domains_wanted": lambda facts, chance: {
        "domains": [sentence("en", chance, 2) for _ in range(facts["domains_wanted"])]
    },
    "tools_wanted": invent_tools,
    "page": draft_tools,
    "failures": lambda facts, chance: {"guesses": [made_up(facts["tool"]["parameters"], chance)]},
    "first_calls": lambda facts, chance: {"keep": [call["number"] for call in facts["first_calls"]]},
    "dialogue": judge_conversation,
}
