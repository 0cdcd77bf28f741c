"""Every export format, by name."""

from toolglot.exports.format import ExportFormat
from toolglot.extensions import EXPORT_NAMES, load_extensions

FORMATS: dict[str, ExportFormat] = load_extensions("exports", EXPORT_NAMES, "FORMAT")
