"""`python -m benchmarks [SECTION [NAME ...]]`. Run it on a machine that is doing nothing else."""

import os
import sys
from importlib import import_module

SECTIONS = {
    "methods": "speed.methods",
    "interfaces": "speed.interfaces",
    "scale": "speed.scale",
    "search": "speed.search",
    "models": "speed.models",
    "quality": "quality.compare",
    "shortcuts": "quality.shortcuts",
    "robustness": "quality.robustness",
    "honesty": "quality.honesty",
    "folds": "quality.folds",
    "evidence": "quality.evidence",
}

os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
for name in ("PYTHONDONTWRITEBYTECODE", "MLFLOW_TRACKING_URI"):
    os.environ.pop(name, None)
if sys.argv[1:] and sys.argv[1] not in SECTIONS:
    sys.exit(f"Sections: {', '.join(SECTIONS)}. With none, the first three run.")
for section in sys.argv[1:2] or list(SECTIONS)[:3]:
    import_module(f"benchmarks.{SECTIONS[section]}").main(sys.argv[2:])
