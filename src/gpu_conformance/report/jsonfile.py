"""Loads a saved report as JSON, with size limits and a clear error for a damaged file."""

import json
from pathlib import Path

from gpu_conformance.errors import BadInput
from gpu_conformance.text import decode, read_at_most

MAX_BYTES = 64 * 2**20
MAX_COLLECTIONS = 1_000_000


def load(path: Path) -> object:
    too_large = f"too large for a report (over {MAX_BYTES // 2**20} MiB)"
    data = read_at_most(path, MAX_BYTES, too_large=too_large, unreadable="cannot be read: ")
    if data.count(b"{") + data.count(b"[") > MAX_COLLECTIONS:
        raise BadInput(f"{path}: too large for a report (over {MAX_COLLECTIONS:,} objects and lists)")
    text = decode(data).rstrip()
    if not text:
        raise BadInput(f"{path}: the file is empty")
    try:
        return json.loads(text)
    except RecursionError:
        raise BadInput(f"{path}: nested too deeply to be a report") from None
    except json.JSONDecodeError as error:
        raise BadInput(f"{path}: {_explain(error)}") from None
    except ValueError:
        raise BadInput(f"{path}: holds a number that is too long") from None


def _explain(error: json.JSONDecodeError) -> str:
    if not error.doc.lstrip().startswith("{"):
        return "not a gpu-conformance report: it is not JSON in UTF-8; give the report.json of a run"
    rest = error.doc[error.pos :]
    ends_inside_a_token = error.msg != "Extra data" and not any(sign in rest for sign in "\n,}]")
    if ends_inside_a_token or error.msg.startswith("Unterminated string"):
        return f"the report is cut short at line {error.lineno}; copy it again, or repeat the run"
    return f"broken JSON at line {error.lineno}, column {error.colno}: {error.msg}"
