"""Open chips, in a child process: a call into ttnn may crash, hang, or be stopped by ttsim."""

import contextlib
import ctypes
import multiprocessing
import os
import re
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import serving

L1_SMALL_SIZE = 32768
OPENING_SECONDS = 600
CLOSING_SECONDS = 10
PR_SET_PDEATHSIG = 1

Mesh = tuple[int, int]
# Gets the device, a function to report its progress with, and its own arguments.
Work = Callable[..., Any]


class Ended(Exception):
    """The child gave no answer. `log` is what it printed."""

    def __init__(self, cause: str, log: str) -> None:
        super().__init__(cause)
        self.log = log


def quiet_environment() -> dict[str, str]:
    """ttnn logs nothing, and keeps its files in our folder."""
    return {
        "TT_LOGGER_LEVEL": "FATAL",
        "LOGURU_LEVEL": "ERROR",
        "TT_METAL_INSPECTOR": "0",
        "TT_METAL_LOGS_PATH": str(serving.FOLDER),
        # A child that is stopped would leave MPI's shared memory and files behind.
        "OMPI_MCA_btl": "self",
        "TMPDIR": str(serving.FOLDER),
    }


def reason(error: BaseException) -> tuple[str, str]:
    """ttnn's own words, and the place in its source that says them."""
    text = re.split(r"backtrace:|Invoked with types", str(error))[0]
    check, _, info = text.partition("\ninfo:\n")
    found = re.match(r"TT_\w+ @ \S*?([\w.]+:\d+): (.*)", check, re.DOTALL)
    words = info.strip() or (found[2] if found else f"{type(error).__name__}: {check}")
    if isinstance(error, TypeError) and "incompatible function arguments" in text:
        words = "no overload takes these arguments"
    if compiler := re.search(r"\berror: .*", text):
        words = f"its kernel does not build: {compiler[0]}"
    words = " ".join(words.replace("tt::tt_metal::", "").split())[:300]
    return words, found[1] if found else words


def serve(pipe: Connection, mesh: Mesh, environment: dict[str, str], linked: bool) -> None:
    import ttnn

    os.environ.update(environment)
    try:
        if mesh == (1, 1):
            device = ttnn.open_device(device_id=0, l1_small_size=L1_SMALL_SIZE)
        else:
            if linked:
                ttnn.set_fabric_config(ttnn.FabricConfig.FABRIC_1D)
            device = ttnn.open_mesh_device(ttnn.MeshShape(*mesh), l1_small_size=L1_SMALL_SIZE)
        pipe.send((True, None))
    except Exception as error:
        pipe.send((True, reason(error)[0]))
        return
    while task := pipe.recv():
        work, arguments = task
        pipe.send((True, work(device, lambda step: pipe.send((False, step)), *arguments)))
    ttnn.close_mesh_device(device)


class Chips:
    def __init__(self, mesh: Mesh, environment: dict[str, str], linked: bool = True) -> None:
        """Chips that are not `linked` have no fabric, and so run no collective."""
        self.pipe, theirs = multiprocessing.Pipe()
        self.log = serving.FOLDER / f"chips{mesh[0]}x{mesh[1]}.txt"
        self.child = os.fork()
        if not self.child:
            try:
                ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
                log = os.open(self.log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
                os.dup2(log, 1)
                os.dup2(log, 2)
                self.pipe.close()
                serve(theirs, mesh, environment, linked)
            finally:
                os._exit(1)
        theirs.close()
        try:
            fault = self.answer(OPENING_SECONDS)
        except Ended as ended:
            fault = ": ".join([str(ended), *ended.log.strip().splitlines()[-1:]])
        if fault:
            if self.is_open():
                self.stop()
            raise RuntimeError(f"cannot open {mesh[0]}x{mesh[1]} chips: {fault}")

    def do(self, work: Work, *arguments: Any, seconds: float) -> Any:
        """What `work` gives in the child. Each of its steps may take that long."""
        self.pipe.send((work, arguments))
        return self.answer(seconds)

    def answer(self, seconds: float) -> Any:
        try:
            while self.pipe.poll(seconds):
                is_answer, value = self.pipe.recv()
                if is_answer:
                    return value
                serving.say("Progress", value)
            self.stop()
            cause = f"ttnn hangs: no answer in {seconds:g} s"
        except EOFError:
            code = self.stop()
            cause = "ttnn crashes with " + (
                signal.Signals(-code).name if code < 0 else f"exit status {code}"
            )
        except OSError:
            # Whoever asked has gone, and the next must not get this answer.
            self.stop()
            raise
        raise Ended(cause, self.log.read_text(errors="replace"))

    def is_open(self) -> bool:
        return bool(self.child)

    def stop(self) -> int:
        """Gives the child's exit status."""
        # Process 0 would be our whole group.
        assert self.is_open()
        child, self.child = self.child, 0
        os.kill(child, signal.SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    def close(self) -> None:
        """Lets the child close its device first."""
        if self.is_open():
            with contextlib.suppress(OSError):
                self.pipe.send(None)
                self.pipe.poll(CLOSING_SECONDS)
            self.stop()
