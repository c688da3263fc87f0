import pytest

import clarion
from clarion import BuildError
from clarion.compute._programs.diagnostics import explain
from clarion.compute._programs.source import Line

KERNEL = "kernel void get(global int *out) { *out = VALUE; }\n"


def value_of(program, kernel="get"):
    out = program.context.zeros(1, "i4")
    program[kernel][1](out)
    return out.read()[0]


def save(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)  # on Windows, a backslash makes two folders
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def test_an_edited_nested_header_is_seen(ctx, tmp_path):
    library = save(tmp_path / "my library", outer_h='#include "inner.h"')
    save(tmp_path, main_cl="#include <outer.h>\n" + KERNEL)
    for value in (1, 2):
        save(library, inner_h=f"#define VALUE {value}")
        assert value_of(ctx.program(tmp_path / "main.cl", include=[library])) == value


def test_files_as_people_save_them(ctx, tmp_path):
    folder = save(
        tmp_path / "a b\\c é",
        main_cl='\ufeff// café\r\n#  include "value.h" /* spans\r\n two lines */\r\n' + KERNEL,
        value_h=b"// caf\xe9\r\n#define VALUE \\\r\n 3",
    )
    assert value_of(ctx.program(folder / "main.cl")) == 3


def test_includes_follow_the_preprocessors_rules(ctx, tmp_path):
    save(
        tmp_path,
        once_h='#pragma once\n#include "guarded.h"\nint one(void) { return 1; }',
        guarded_h='#ifndef G\n#define G\n#include "once.h"\nint ten(void) { return 10; }\n#endif // G',
        again_h="#ifndef AGAIN\n#define AGAIN\n+ 100\n#endif",
        plain_h="+ 1000",
    )
    source = """
        /*
        #include "absent.h"
        */
        // #include "absent.h"
        #if 0
        #include "absent.h"
        #include "once.h"
        #endif
        #ifndef UNSET
        #include "once.h"
        #endif
        #include "once.h"
        #include "guarded.h"
        kernel void get(global int *out) { *out = one() + ten()
        #include "again.h"
        #include "again.h"
        #undef AGAIN
        #include "again.h"
        #include "plain.h"
        #include HEADER
        ; }"""
    assert value_of(ctx.program(source, {"HEADER": '"plain.h"'}, options=[f"-I{tmp_path}"])) == 2211


def test_headers_that_all_include_each_other_stay_small(ctx, tmp_path):
    includes = "".join(f'#include "h{i}.h"\n' for i in reversed(range(30)))
    save(
        tmp_path,
        **{f"h{i}_h": f"#ifndef H{i}\n#define H{i}\n{includes}enum {{ E{i} = {i} }};\n#endif" for i in range(30)},
    )
    assert value_of(ctx.program(includes + KERNEL, {"VALUE": "E0 + E29"}, [tmp_path])) == 29


def test_defines_and_options(ctx):
    defines = {"T": clarion.int32, "ON": True, "TWICE(x)": "(2 *\n(x))", "VALUE": "(T)TWICE(ON + N)"}
    assert value_of(ctx.program(KERNEL, defines, options=["-DN=4"])) == 10


def test_a_kernel_may_be_named_main(ctx):
    assert value_of(ctx.program(KERNEL.replace("get", "main"), {"VALUE": 5}), "main") == 5


def test_an_error_shows_the_users_file_line_and_source(ctx, tmp_path, capfd):
    save(tmp_path, main_cl='\n#include "bad.h"\n', bad_h="\n" * 6 + "int broken(void) { return oops; }")
    with pytest.raises(BuildError) as error:
        ctx.program(tmp_path / "main.cl", {"A": 1})
    summary, source = str(error.value).splitlines()[:2]
    assert summary.startswith(f"{tmp_path / 'bad.h'}:7: error: ") and "oops" in summary
    assert source.strip() == "int broken(void) { return oops; }"
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('\n#line 20 "my force"\n\nint f(void) { return oops; }', "^my force:21: error: .*oops"),
        ("#define BAD oops\nint f(void) { return BAD; }", "^<source>:2: error: .*oops"),
        ('\n\n#include "absent.h"', r'^<source>:3: error: .*"absent\.h"'),
        ("void absent(void); kernel void k(void) { absent(); }", "^<source>: .*absent"),
    ],
)
def test_errors_in_text(ctx, source, message):
    with pytest.raises(BuildError, match=message):
        ctx.program(source)


@pytest.mark.parametrize(
    "log",
    [
        "<kernel>:1:5: warning: w\n<kernel>:2:5: error: bad\nint x\n    ^",
        "1:2:5: error: bad",
        "C:\\Temp\\comgr\\input\\CompileSource:2:5: fatal error: bad\n1 error generated.",
        "error: /cache/tempfile.cl:2:5 <Spelling=/cache/tempfile.cl:1:9>: bad",
        "<program source>:2:5: error: bad\n/include/cl_kernel.h:1:1: note: declared here",
    ],
)
def test_logs_in_other_drivers_formats(log):
    assert explain(log, [Line("a.cl", 1, ""), Line("b.h", 7, " int x")], "a.cl") == "b.h:7: error: bad\n    int x"


def test_a_build_with_warnings_is_silent(ctx, capfd, recwarn, tmp_path):
    source = f"#warning chatter\nconstant int {tmp_path.parent.name.replace('-', '_')} = 0;\n{KERNEL}"  # not cached
    assert value_of(ctx.program(source, {"VALUE": 1})) == 1
    assert capfd.readouterr() == ("", "")
    assert not recwarn


def test_wrong_inputs(ctx, tmp_path):
    save(tmp_path, wide_cl=KERNEL.encode("utf-16"))
    for arguments, kind, message in [
        ((tmp_path / "absent.cl",), clarion.FileError, r"absent\.cl"),
        ((tmp_path / "wide.cl",), BuildError, "not UTF-8"),
        (("kernels/saxpy.cl",), clarion.ArgumentError, "Path"),
        ((None,), clarion.ArgumentError, "str of OpenCL C"),
        ((KERNEL, {"two words": 1}), clarion.ArgumentError, "macro's name"),
        ((KERNEL, {"VALUE": 1}, [], ["-no-such-option"]), BuildError, "no-such-option"),
    ]:
        with pytest.raises(kind, match=message):
            ctx.program(*arguments)


@pytest.mark.parametrize("value", ["(float4)(oops)", "(float4)(2 * sin(oops)) / 255"])
def test_a_typo_in_a_vector_cast_is_an_error_and_no_crash(ctx, value):
    source = f"kernel void k(global float4 *out, float a) {{\n  *out = (float4)(a * M_PI_F);\n  *out += {value};\n}}"
    assert clarion.compute._devices.trial_build.suspect(source) == ("oops", 2)
    assert clarion.compute._devices.trial_build.suspect(source.replace("oops", "a")) is None
    with pytest.raises(BuildError, match=r"<source>:3: error: .*oops"):
        ctx.program(source)
