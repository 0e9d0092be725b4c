import pickle
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import objsmith

EXAMPLE = Path(__file__).parents[3] / "examples" / "vector_add.s"
SOURCE = EXAMPLE.read_text()


def test_build_equals_assemble_then_link():
    assert objsmith.build(SOURCE) == objsmith.link([objsmith.assemble(SOURCE)])


def test_disassembled_source_builds_the_same_file():
    code_object = objsmith.build(SOURCE)
    source = objsmith.disassemble(code_object)
    assert "v_add_f32" in source
    assert objsmith.build(source) == code_object


def test_kernels_come_with_their_arguments():
    (kernel,) = objsmith.kernels(objsmith.build(SOURCE))
    assert (kernel.name, kernel.wavefront_size, len(kernel.descriptor)) == ("vector_add", 64, 64)
    assert [(argument.offset, argument.size) for argument in kernel.arguments][:3] == [(0, 8), (8, 8), (16, 8)]


def test_options_reach_the_assembler(tmp_path):
    (tmp_path / "disk.inc").write_text(".byte 2")
    source = '.include "memory.inc"\n.include "disk.inc"\n.byte N'
    options = {"includes": {"memory.inc": ".byte 1"}, "include_dirs": [tmp_path], "defines": {"N": -3}}
    assert objsmith.encode(source, "gfx900", **options) == b"\x01\x02\xfd"
    with pytest.raises(TypeError, match="mcu"):
        objsmith.build(SOURCE, mcu="gfx900")


def test_an_error_carries_its_diagnostics():
    with pytest.raises(objsmith.Error) as raised:
        objsmith.build("s_nop 0\n  .lnog 1", "gfx900", name="k.s")
    (diagnostic,) = raised.value.diagnostics
    assert (diagnostic.file, diagnostic.line, diagnostic.column) == ("k.s", 2, 3)
    assert diagnostic.help == "did you mean '.long'?"
    assert str(raised.value).startswith("k.s:2:3: error: unknown directive")
    assert pickle.loads(pickle.dumps(raised.value)).diagnostics == [diagnostic]


def test_wrong_code_is_refused_unless_allowed():
    source = "s_mov_b32 s0, k\nk = 1"
    with pytest.raises(objsmith.Error, match="late-constant"):
        objsmith.assemble(source, "gfx900")
    assert objsmith.assemble(source, "gfx900", allow=["late-constant"]).startswith(b"\x7fELF")


def test_warnings_are_python_warnings():
    with pytest.warns(objsmith.SourceWarning, match="careful"):
        objsmith.assemble('.warning "careful"', "gfx900")


def test_load_resolves_imports():
    code_object = objsmith.build(".data\n.globl p\np: .quad table + 8", "gfx900")
    image = objsmith.load(code_object, 0x10000, {"table": 0x5000})
    assert struct.unpack_from("<Q", image.data, image.symbols["p"].address - 0x10000) == (0x5008,)
    with pytest.raises(objsmith.Error, match="table"):
        objsmith.load(code_object)
    with pytest.raises(ZeroDivisionError):
        objsmith.load(code_object, 0, lambda name: 1 // 0)


def test_one_instruction_each_way():
    assert objsmith.encode("s_nop 1", "gfx900") == b"\x01\x00\x80\xbf"
    assert objsmith.decode(b"\x01\x00\x80\xbf\0\0", "gfx900") == ("s_nop 1", 4)


def test_threads_agree():
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(objsmith.build, [SOURCE] * 32))) == 1


def test_the_command_is_installed_and_can_be_linked_to(tmp_path):
    command = Path(sys.executable).with_name("objsmith")
    subprocess.run([command, "build", EXAMPLE, "-o", tmp_path / "k.hsaco"], check=True)
    assert (tmp_path / "k.hsaco").read_bytes() == objsmith.build(SOURCE)
    subprocess.run([command, "links", tmp_path], check=True)
    assert b"clang version" in subprocess.check_output([tmp_path / "clang", "--version"])


def test_the_manuals_example_runs(capsys):
    page = (EXAMPLE.parents[1] / "docs" / "libraries.md").read_text()
    example = page.split("```python\n")[1].split("```")[0]
    names = {"source": '.include "common.inc"', "common": "s_sleep TILE"}
    exec(example, names)
    assert "s_sleep 4" in objsmith.disassemble(names["code_object"])
    exec(example, {"source": "\n.lnog 1", "common": ""})
    assert capsys.readouterr().out == "2 1 unknown directive '.lnog'\n"
