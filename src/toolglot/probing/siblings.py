"""Arguments from the other tools of an app: an id from the list operation, say."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from toolglot.canonical import JsonObject
from toolglot.lenient_json import with_types
from toolglot.probing.argument_sets import MOST_SAMPLES, documented_fields, properties_of, required_by
from toolglot.probing.history import SampleSet
from toolglot.probing.offers import Offer, best_offers, names_wanted, offers_in
from toolglot.tools import Tool

_MOST_RESULTS = 3


class Siblings:
    def __init__(self) -> None:
        # By name: the offers of each result that holds such a value.
        self._results: defaultdict[str, list[list[Offer]]] = defaultdict(list)

    def add(self, tool: Tool, sample_set: SampleSet) -> None:
        for sample in sample_set.samples:
            offers = list(offers_in(tool, sample, sample_set.faked, items=MOST_SAMPLES))
            # An order belongs to the customer whose orders were listed.
            asked = [
                Offer(name, f"/{argument}", value)
                for argument, value in sample.arguments.items()
                for name in names_wanted(tool, argument)[:1]
            ]
            for name in {offer.name for offer in offers + asked}:
                if len(self._results[name]) < _MOST_RESULTS:
                    self._results[name].append(offers + asked)

    def sets_for(self, tool: Tool) -> Iterator[JsonObject]:
        """A set may still lack required arguments."""
        required, schemas = required_by(tool), properties_of(tool.parameters)
        documented = {n: v for n, v in documented_fields(tool.parameters, 0).items() if n in required}
        # The first decides the rest: one without a documented value, and the last in the path.
        wanted = sorted(required, key=lambda name: name not in documented)[::-1] or list(schemas)
        known = {name: self._results_for(tool, name) for name in wanted}
        fallback = {
            name: next(best_offers(tool, [name], results[0]))[name].value
            for name, results in known.items()
            if results and name in required
        }
        for offers in next(filter(None, known.values()), []):
            for chosen in itertools.islice(best_offers(tool, wanted, offers), MOST_SAMPLES):
                values = fallback | documented | {name: offer.value for name, offer in chosen.items()}
                # Specs often declare an id as text and return it as a number, or the other way round.
                yield with_types(tool.parameters, {name: values[name] for name in schemas if name in values})

    def _results_for(self, tool: Tool, argument: str) -> list[list[Offer]]:
        return [result for name in names_wanted(tool, argument) for result in self._results.get(name, [])]
