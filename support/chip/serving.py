"""Answers questions on the socket that is standard input: a line of JSON in, a line of JSON out."""

import contextlib
import importlib.metadata
import json
import os
import shutil
import signal
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

Json = dict[str, Any]

# Made for this process alone. It holds the scripts, and the tensors on their way in and out.
FOLDER = Path(__file__).parent

clients: list[TextIO] = []


def say(kind: str, value: Any) -> None:
    print(json.dumps({kind: value}), file=clients[-1], flush=True)


def version(package: str) -> str | None:
    """Without importing it, which takes seconds."""
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def answer(questions: dict[str, Callable[..., Any]], connection: socket.socket) -> None:
    with connection, connection.makefile("r") as lines, connection.makefile("w") as replies:
        clients[:] = [replies]
        for line in lines:
            question, *arguments = json.loads(line)
            try:
                say("Ok", questions[question](*arguments))
            except Exception as error:
                say("Err", str(error) if type(error) is RuntimeError else repr(error))


def serve(close: Callable[[], None], **questions: Callable[..., Any]) -> None:
    """Serves one client after another, for as long as the process that started it lives."""
    parent, listener = os.getppid(), socket.socket(fileno=0)
    # Ctrl-C ends the parent, and that ends this process once it has tidied up.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    listener.settimeout(0.2)
    common: dict[str, Callable[..., Any]] = {"close": close, "version": version}
    try:
        while os.getppid() == parent:
            with contextlib.suppress(OSError):
                answer({"warm_up": lambda: None, **questions, **common}, listener.accept()[0])
    finally:
        close()
    shutil.rmtree(FOLDER, ignore_errors=True)
