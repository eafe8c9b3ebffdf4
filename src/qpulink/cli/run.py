"""`qpulink run`."""

import ast
import contextlib
import dataclasses
import functools
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

import qpulink as ql
from qpulink.cli import options, scripts
from qpulink.cli.tables import print_latencies, print_table
from qpulink.errors import UsageError
from qpulink.runtime.binding import HOW_TO_OFFER

_MOST_ROWS = 32


def run(
    file: Annotated[Path, typer.Argument(help="Quake text, or a .py file that defines a kernel.")],
    arg: Annotated[
        list[str] | None, typer.Option(help="The kernel's next argument, as in 40, 0.5, true or '[1, 2]'.")
    ] = None,
    shots: Annotated[int, typer.Option(min=1, help="How many times to run it.")] = 1000,
    seed: Annotated[int | None, typer.Option(min=0, help="Repeats a run.")] = None,
    link: options.Link = "shm",
    callbacks: Annotated[
        Path | None, typer.Option(metavar="FILE.py", help="Annotated functions, or devices with callbacks.")
    ] = None,
    kernel: Annotated[str | None, typer.Option(help="Which kernel, if the file has several.")] = None,
    timeout: Annotated[float | None, typer.Option(help="Give up after this many seconds.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Run a kernel from a file, and print its counts and its callbacks' latencies."""
    args = [_parse(text) for text in arg or ()]
    ppu = ql.PPU(link=link)
    # What the user's code prints must not end up inside the JSON.
    with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
        code, devices = _load(file, callbacks, kernel)
        with ql.initialize(ppu, *devices):
            with _pointing_to_callbacks_option():
                handle = ql.load_kernel(code, kernel if code is file else None)
            result = ql.run(handle, *args, shots=shots, seed=seed, timeout=timeout)
    (_print_json if as_json else _print_tables)(handle.name, result)


def _load(file: Path, callbacks: Path | None, kernel: str | None) -> tuple[object, list[ql.Device]]:
    execute = functools.cache(scripts.execute)  # the two options may name one file
    code: object = file
    devices = []
    if file.suffix.lower() == ".py":
        code = scripts.choose_kernel(execute(file), kernel)
        devices += scripts.declared_devices(execute(file))
    if callbacks:
        devices += scripts.callback_devices(execute(callbacks))
    return code, list(dict.fromkeys(devices))


@contextlib.contextmanager
def _pointing_to_callbacks_option() -> Iterator[None]:
    try:
        yield
    except ql.CompileError as error:
        if error.hint != HOW_TO_OFFER:
            raise
        hint = (
            "Define it in the --callbacks file, with a type on each parameter, or offer it on a device there."
        )
        raise ql.CompileError(error.message, error.location, hint) from None


def _parse(text: str) -> object:
    for parse in (json.loads, ast.literal_eval, float):
        with contextlib.suppress(ValueError, SyntaxError, TypeError):
            return parse(text)
    raise UsageError(f"--arg {text!r} is not a number, true, false, or a list such as '[1, 2]'")


def _counts(result: ql.Result) -> dict[str, int]:
    return {key if result.is_record else json.dumps(key): count for key, count in result.counts().items()}


def _print_json(name: str, result: ql.Result) -> None:
    latency = {callback: dataclasses.asdict(each) for callback, each in result.latency.items()}
    report = {"kernel": name, "shots": result.shots, "seed": result.seed, "counts": _counts(result)}
    print(json.dumps(report | {"latency": latency}))


def _print_tables(name: str, result: ql.Result) -> None:
    counts = list(_counts(result).items())
    shown = counts if len(counts) <= _MOST_ROWS else sorted(counts, key=lambda row: -row[1])[:_MOST_ROWS]
    print(f"{name}: {result.shots:,} shot{'s' * (result.shots != 1)}, seed {result.seed}\n")
    print_table(("Value", "Count", "Share"), [(key, f"{n:,}", f"{n / result.shots:.4f}") for key, n in shown])
    if len(shown) < len(counts):
        print(f"and {len(counts) - len(shown):,} rarer values; --json lists them all")
    if result.latency:
        print()
        print_latencies(result.latency)
