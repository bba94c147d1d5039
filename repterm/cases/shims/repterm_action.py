"""The Python shim. It runs under the user's Python, 3.7 or newer.

The answer goes to a file, so nothing that the action prints can corrupt it. Next to nothing is
imported: `json` alone would add half to the start-up.
"""

import gc
import marshal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

try:
    if sys.version_info >= (3, 16):
        raise ImportError("`_json` is private, and these calls are checked only up to 3.15")
    from _json import encode_basestring_ascii, make_encoder, make_scanner

    class _Decoding:
        strict, object_hook, object_pairs_hook, array_hook = True, None, None, None
        parse_int, parse_float, parse_constant = int, float, float

    def _refuse(value: object) -> None:
        raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")

    def _loads(text: str) -> "Any":
        return make_scanner(_Decoding)(text.lstrip(), 0)[0]  # type: ignore[arg-type]

    def _dumps(value: object) -> str:
        encode = make_encoder({}, _refuse, encode_basestring_ascii, None, ":", ",", False, False, False)
        return "".join(encode(value, 0))

except ImportError:
    import json

    _loads, _dumps = json.loads, json.JSONEncoder(allow_nan=False).encode  # type: ignore[assignment]


def _compiled(entry: str, cache: str) -> "Any":
    """The entry's code, kept for the next fixture: even the first `compile` adds a tenth to the start-up."""
    with open(entry, "rb") as file:
        key = (sys.version, entry, file.read())
    try:
        with open(cache, "rb") as file:
            cached_key, code = marshal.loads(file.read())
        if cached_key == key:
            return code
    except (OSError, EOFError, ValueError):
        pass
    code = compile(key[2], entry, "exec")
    with open(cache, "wb") as file:
        file.write(marshal.dumps((key, code)))
    return code


def _call(entry: str, fixture: str, cache: str) -> str:
    stage, own_path = "load", sys.path[:]
    try:
        folder, _, name = entry.rpartition("/")
        sys.path[:] = [folder, *(each for each in own_path if each != __file__.rpartition("/")[0])]
        module = type(sys)("action" if name[:-3] in sys.modules else name[:-3].replace(".", "_"))
        module.__file__, sys.modules[module.__name__] = entry, module
        exec(_compiled(entry, cache), vars(module))
        if not callable(getattr(module, "main", None)):
            return _dumps({"stage": "export"})
        stage = "main"
        with open(fixture, encoding="utf-8") as file:
            event = _loads(file.read())
        result = module.main(event)
        if hasattr(result, "cr_await"):
            result = __import__("asyncio").run(result)
        stage = "encode"
        return _dumps({"result": result})
    except Exception as error:
        sys.path[:] = own_path
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        if stage != "encode":
            __import__("traceback").print_exception(type(error), error, frames)
        return _dumps({"stage": stage, "error": {"type": type(error).__name__, "message": str(error)}})


def main() -> None:
    """Call the action that the arguments name, write its answer and exit."""
    entry, fixture, answer, cache = sys.argv[1:]
    sys.argv[:] = [entry]
    sys.dont_write_bytecode = True  # a cached neighbour can be stale after an edit within the same second
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    if hasattr(gc, "freeze"):
        gc.freeze()  # shortens the exit; what the action makes is still collected
    text = _call(entry, fixture, cache)
    with open(answer, "wb") as file:
        file.write(text.encode())
    sys.exit(not text.startswith('{"result"'))
