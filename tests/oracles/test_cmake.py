"""The CMakeLists.txt beside emitted C++, under CMake.

CI has no tt-metal, so the package here is a stand-in with the name and the target of the real one.
Its header holds the declarations of `test_cpp.py`, with which a program compiles but cannot link.
"""

import os
import re
import subprocess

import pytest

import cpp_declarations
from test_cpp import called
from tools import ToolError, in_parallel, opc, opc_path, run

MODULE = """
func.func @f(%x: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %0 = "ttir.cos"(%x) HOIST : (tensor<32x32xf32>) -> tensor<32x32xf32>
  return %0 : tensor<32x32xf32>
}
"""
PACKAGE = """
add_library(TTNN::TTNN INTERFACE IMPORTED)
target_include_directories(TTNN::TTNN INTERFACE "${CMAKE_CURRENT_LIST_DIR}/../../../include")
"""
# File names, and the executable that each gives.
NAMES = {
    "model.cpp": "model",
    "all.cpp": "all_",
    "model.cc": "model_",
    "no-suffix": "no-suffix",
    'a "b" #c).cpp': "a__b___c_",
    "${d}$<e>;[f.cpp": "__d___e___f",
    "g\nmessage(FATAL_ERROR h)\n.cpp": "g_message_FATAL_ERROR_h__",
    "i\\j@k@.cpp": "i_j_k_",
    os.fsdecode(b"l\xff.cpp"): "l_",
}


def emit(output, *options, hoist=""):
    output.parent.mkdir(exist_ok=True)
    opc("compile", "-", "--emit=cpp", "-o", output, *options, stdin=MODULE.replace("HOIST", hoist))
    return output


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def build(folder, *options):
    """Builds `folder/programs`, and gives the folder of the executables."""
    write(folder / "metal/lib/cmake/tt-nn/tt-nn-config.cmake", PACKAGE)
    (folder / "metal/include").mkdir(exist_ok=True)
    prefix = f"-DCMAKE_PREFIX_PATH={folder / 'metal'}"
    run("cmake", "-S", folder / "programs", "-B", folder / "build", prefix, *options)
    run("cmake", "--build", folder / "build")
    return folder / "build/bin"


def test_a_program_compiles_with_the_headers_of_the_package_and_of_a_checkout(tmp_path):
    source = emit(tmp_path / "programs/model.cpp")
    for header in re.findall(r'#include "(.*)"', source.read_text()):
        root = "checkout/ttnn/cpp" if "operations" in header else "metal/include"
        write(tmp_path / root / header, '#include "declarations.hpp"')
    declarations = "#pragma once\n" + cpp_declarations.header(called(source))
    write(tmp_path / "metal/include/declarations.hpp", declarations)
    with pytest.raises(ToolError, match=r"ttnn/operations/.*No such file"):
        build(tmp_path, "-DTT_METAL_HOME=")
    with pytest.raises(ToolError, match="undefined reference to `ttnn::cos"):
        build(tmp_path, f"-DTT_METAL_HOME={tmp_path / 'checkout'}")


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_each_program_of_a_folder_is_built_whatever_its_name(generator, tmp_path):
    sources = [emit(tmp_path / "programs" / name) for name in [*NAMES, "model.cpp"]]
    emit(tmp_path / "programs/removed.cpp").unlink()
    for source in sources:
        source.write_text(
            f'extern "C" int puts(const char*);\nint main() {{ puts("{NAMES[source.name]}"); }}'
        )
    built = build(tmp_path, "-G", generator)
    assert {it.name: run(it).strip() for it in built.iterdir()} == {it: it for it in NAMES.values()}


@pytest.mark.parametrize("library", ["programs/model.so", "a; $b.so"])
def test_a_program_is_linked_with_its_cpu_library(library, tmp_path):
    source = emit(tmp_path / "programs/model.cpp")
    emit(source, "--cpu-library", tmp_path / library, hoist="{ttir.should_hoist}")
    emit(source, hoist="{ttir.should_hoist}")
    [symbol] = re.findall(r'extern "C" void (\w+)', source.read_text())
    source.write_text(f"""
        extern "C" void {symbol}(void** buffers);
        int main() {{
            static float zeros[1024], cosines[1024];
            void* buffers[] = {{zeros, cosines}};
            {symbol}(buffers);
            return cosines[1023] != 1;
        }}""")
    run(build(tmp_path) / "model")


def test_programs_that_are_compiled_at_once_are_all_listed(tmp_path):
    names = [f"program{index}.cpp" for index in range(16)]
    in_parallel(emit, [tmp_path / name for name in names])
    listed = re.findall(r'add_program\("(.*)"\)', (tmp_path / "CMakeLists.txt").read_text())
    assert sorted(listed) == sorted(names)


def test_what_the_user_wrote_is_kept(tmp_path):
    lists = emit(tmp_path / "first.cpp").with_name("CMakeLists.txt")
    edited = lists.read_text() + "add_subdirectory(mine)\n"
    lists.write_text(edited)
    emit(tmp_path / "second.cpp")
    assert lists.read_text() == edited + 'add_program("second.cpp")\n'

    lists.write_text("project(mine)\n")
    command = [opc_path(), "compile", "-", "--emit=cpp", "-o", tmp_path / "third.cpp"]
    module = MODULE.replace("HOIST", "")
    done = subprocess.run(command, input=module, capture_output=True, text=True, check=True)
    assert "CMakeLists.txt: note: opc did not write this file" in done.stderr
    with pytest.raises(ToolError, match="choose another"):
        emit(lists)
    assert lists.read_text() == "project(mine)\n" and (tmp_path / "third.cpp").exists()


def test_a_program_on_stdout_gets_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "int main()" in opc("compile", "-", "--emit=cpp", stdin=MODULE.replace("HOIST", ""))
    assert not any(tmp_path.iterdir())
