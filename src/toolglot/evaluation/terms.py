"""Scores in words, for the terminal and the page."""

from toolglot.evaluation.tally import Against, Difference

# The few that matter, and their headings.
HEADLINE = {
    "success": "rows right",
    "api_f1": "right tools",
    "parameter_f1": "right values",
    "language_match": "right language",
    "end_state": "right end state",
}
MEANINGS = {
    "success": "The share of rows in which every call is right, and none is missing or needless.",
    "api_f1": "How well the tools that were called match those that were due, whatever the arguments.",
    "parameter_f1": "How well the arguments' values match those that were due.",
    "language_match": "The share of rows whose replies are in the user's language.",
    "end_state": "The share of live trials that left the API in the right state.",
    "pass_k": "The share of rows that passed all their live trials.",
    "turn_success": "The share of a dialogue's turns whose calls are all right.",
    "lcs_f1": "As api_f1, but the order of the calls counts too.",
    "app_f1": "How well the apps that were called match those that were due.",
    "call_accuracy": "The share of due calls that were made with the right arguments, tool searches included.",
    "selection_precision": "Of the tools that were called, the share that were due.",
    "selection_recall": "Of the tools that were due, the share that were called.",
    "selection_f1": "The balance of selection's precision and recall.",
    "invocation_precision": "Of the calls that were made, the share that are wholly right.",
    "invocation_recall": "Of the calls that were due, the share that were made wholly right.",
    "invocation_f1": "The balance of invocation's precision and recall.",
    "format_match": "The share of rows whose answer could be read at all.",
    "rouge_l": "How many words the replies share with the dataset's own. Another true wording scores low.",
    "execution": "The share of due calls whose recorded result the model's call gives too.",
    "live_execution": "The same, with both calls made now.",
}
ERRORS = {
    "wrong_argument": "gave a wrong value",
    "missing_argument": "left out an argument",
    "extra_argument": "added an argument that nobody asked for",
    "wrong_tool": "called the wrong tool",
    "invented_tool": "called a tool that does not exist",
    "needless_call": "made a needless call",
    "absent_call": "left out a call",
    "wrong_app": "chose the wrong app",
    "wrong_order": "made a call before one that it depends on",
    "missing_prediction": "gave no answer",
    "unreadable_prediction": "gave an answer that cannot be read",
}


def in_points(difference: Difference) -> str:
    return f"{100 * difference.value:+.1f} ({100 * difference.low:+.0f} to {100 * difference.high:+.0f})"


def verdict(model: str, against: Against) -> str:
    found = against.overall
    loser = against.model if found.better == model else model
    outcome = f"{found.better} is better than {loser}" if found.better else "It is too close to call"
    return (
        f"{outcome}. In rows right, {model} minus {against.model} is {in_points(found)} points. "
        f"Of {found.rows} rows, {found.only_this} were right for the first alone, {found.only_other} for the second."
    )
