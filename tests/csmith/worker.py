"""A process that runs kernels on one path, and is replaced when it crashes or hangs."""

import json
import os
import select
import subprocess
import sys
import tempfile
from pathlib import Path

from program import Program

PATHS = {
    "default": {},
    "avx2": {"DAVIT_ISA": "avx2"},
    "cranelift": {"DAVIT_BACKEND": "cranelift"},
    "plain": {"DAVIT_BACKEND": "plain"},
}
# Far more than any of these programs takes on a busy machine.
HANG_SECONDS = 120


class Worker:
    def __init__(self, path: str, vendors: Path):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("DAVIT_")}
        settings = {"DAVIT_CACHE_SIZE": "0", "DAVIT_THREADS": "1", "PYOPENCL_NO_CACHE": "1"}
        self.environment = inherited | settings | PATHS[path] | {"OCL_ICD_VENDORS": str(vendors)}
        self.process = None

    def start(self) -> None:
        self.messages = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.messages}
        self.process = subprocess.Popen([sys.executable, "-B", __file__], env=self.environment, text=True, **pipes)

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.messages.close()
            self.process = None

    def problem(self, program: Program, checksums: list[int]) -> str | None:
        """What goes wrong, if anything does. The first word is its kind."""
        if not self.process:
            self.start()
        request = [program.kernel(), program.options, program.items, program.group]
        print(json.dumps(request), file=self.process.stdin, flush=True)
        has_answered = select.select([self.process.stdout], [], [], HANG_SECONDS)[0]
        answer = self.process.stdout.readline() if has_answered else ""
        self.messages.seek(0)
        messages = self.messages.read().strip()
        if not has_answered:
            problem = f"hang of {HANG_SECONDS} s"
        elif not answer:
            problem = f"crash with status {self.process.wait()}: {messages}"
        elif messages:
            problem = f"message {messages}"
        else:
            return difference(json.loads(answer), program.expected(checksums))
        self.stop()
        return problem


def difference(found: list[int] | str, expected: list[int]) -> str | None:
    if isinstance(found, str):
        return f"error {found}"
    wrong = [item for item, value in enumerate(expected) if found[item] != value]
    return f"difference in {len(wrong)} work-items, from {wrong[0]}" if wrong else None


def serve() -> None:
    """Answers each line of standard input with what the kernel leaves in its argument, or with an error's text."""
    import numpy as np
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    for line in sys.stdin:
        source, options, items, group = json.loads(line)
        values = np.zeros(items + 1, np.int32)
        try:
            kernel = cl.Kernel(cl.Program(context, source).build(options), "k")
            buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
            kernel.set_arg(0, buffer)
            cl.enqueue_nd_range_kernel(queue, kernel, (items,), group and (group,)).wait()
            cl.enqueue_copy(queue, values, buffer)
            answer = values.tolist()
        except cl.Error as error:
            answer = str(error)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    serve()
