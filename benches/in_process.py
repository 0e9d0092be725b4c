"""Builds a kernel of 3,000 lines in this process, and with llvm-mc-22 and ld.lld-22, and prints the ratio."""

from __future__ import annotations

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import objsmith

EXAMPLE = Path(__file__).parents[1] / "examples" / "vector_add.s"
BODY = """\
  global_load_dwordx4 v[{v}:{v3}], v0, s[4:5] offset:{offset}
  s_waitcnt vmcnt(0)
  v_fma_f32 v{v}, v{v3}, s{s}, v{v}
  v_mul_f32 v{v3}, 0x3fb8aa3b, v{v3}
  ds_write_b32 v0, v{v} offset:{offset}
  s_add_u32 s{s}, s{s}, {offset}
"""


def kernel(lines: int) -> str:
    """The example, with enough instructions before its end."""
    head, end, tail = EXAMPLE.read_text().rpartition("s_endpgm")
    steps = (lines - (head + tail).count("\n")) // BODY.count("\n") + 1
    body = "".join(BODY.format(v=i % 8 * 4, v3=i % 8 * 4 + 3, s=8 + i % 8, offset=i * 4) for i in range(steps))
    return head + "\n" + body + end + tail


def median_seconds(work: Callable[[], object], runs: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(runs))


def main() -> None:
    source = kernel(3000)
    (target,) = {found.target for found in objsmith.kernels(objsmith.build(source))}
    with tempfile.TemporaryDirectory() as folder:

        def with_llvm() -> bytes:
            assemble = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={target}", "-filetype=obj", "-o", "k.o"]
            subprocess.run(assemble, input=source.encode(), cwd=folder, check=True)
            subprocess.run(["ld.lld-22", "-shared", "k.o", "-o", "k.hsaco"], cwd=folder, check=True)
            return Path(folder, "k.hsaco").read_bytes()

        if objsmith.load(with_llvm()).data[64:] != objsmith.load(objsmith.build(source)).data[64:]:
            raise SystemExit("the two code objects differ")
        theirs, ours = median_seconds(with_llvm, 21), median_seconds(lambda: objsmith.build(source), 201)
    print(f"LLVM {theirs * 1e3:.1f} ms, objsmith {ours * 1e3:.2f} ms: {theirs / ours:.0f}x")


if __name__ == "__main__":
    main()
