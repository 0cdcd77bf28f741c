"""Real APIs, computed offline and served on loopback."""

# Each is a module of this package with an `api`, and a file of examples beside it.
APPS = (
    "atlas",
    "clock",
    "daysoff",
    "tripkit",
    "almanaque",
    "calendrier",
    "bankdaten",
    "koyomi",
    "taqwim",
    "library",
)
