"""What a site's robots.txt allows, by RFC 9309. The standard library's parser takes the first match instead."""

import re
from fnmatch import fnmatchcase
from urllib.parse import unquote

Rule = tuple[str, bool]  # a path's pattern, and whether it allows


def rules_for(agent: str, robots: str) -> list[Rule]:
    """Those of all groups that name the agent, or else of all groups for `*`."""
    groups: dict[str, list[Rule]] = {}
    agents: set[str] = set()
    has_rules = False
    for line in robots.removeprefix("\ufeff").splitlines():
        key, _, value = (part.strip() for part in line.partition("#")[0].partition(":"))
        if key.lower() == "user-agent":
            if has_rules:
                agents, has_rules = set(), False
            if (name := re.split(r"[/\s]", value.lower())[0]) in (agent, "*"):
                agents.add(name)
                groups.setdefault(name, [])
        elif key.lower() in ("allow", "disallow"):
            has_rules = True
            for name in agents if value else ():
                groups[name].append((unquote(value), key.lower() == "allow"))
    return groups.get(agent, groups.get("*", []))


def is_allowed(rules: list[Rule], target: str) -> bool:
    """The longest pattern that matches the path and query decides, and a tie allows."""
    target = unquote(target)
    matching = [(len(pattern), allows) for pattern, allows in rules if fnmatchcase(target, _glob(pattern))]
    return max(matching, default=(0, True))[1]


def _glob(pattern: str) -> str:
    literal = re.sub(r"[\[?]", r"[\g<0>]", pattern)
    return literal[:-1] if literal.endswith("$") else f"{literal}*"
