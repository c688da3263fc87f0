"""The `%%opencl` cell, which `%load_ext clarion` adds."""

import sys
from typing import Any

from IPython.core import magic_arguments as arguments
from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, magics_class

from clarion.compute import Context
from clarion.errors import BuildError
from clarion.notebook._cells import default_context


class CellBuildError(BuildError):
    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, which would hold only Clarion's own lines."""
        return str(self).splitlines()


@magics_class
class OpenCLMagics(Magics):
    shell: Any

    @arguments.magic_arguments()
    @arguments.argument("name", nargs="?", help="a variable for the program, instead of one for each kernel")
    @arguments.argument("-c", "--context", default="ctx", help="the variable that holds the Context")
    @arguments.argument("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]", help="a macro")
    @arguments.argument("-I", dest="include", action="append", default=[], metavar="FOLDER", help="a folder of headers")
    @arguments.argument("--option", action="append", default=[], help="for the compiler, as --option=-cl-mad-enable")
    @arguments.argument("--type", action="append", default=[], help="the variable of a @clarion.struct to declare")
    @cell_magic
    def opencl(self, line: str, cell: str) -> None:
        """Builds the cell as OpenCL C, and gives each kernel a variable of its name."""
        given, variables = arguments.parse_argstring(self.opencl, line), self.shell.user_ns
        if given.name is not None and not given.name.isidentifier():
            raise UsageError(f"{given.name!r} cannot be a variable's name")
        if given.context == "ctx" and "ctx" not in variables:
            variables["ctx"] = default_context()
            print(f"ctx = {variables['ctx']!r}")
        if not isinstance(ctx := self._variable(given.context), Context):
            raise UsageError(f"{given.context} is not a clarion.Context; name one with --context")
        macros = (_unquoted(each).partition("=") for each in given.defines)
        try:
            program = ctx.program(
                f"{self._line_directive()}\n{cell}",
                defines={name: _unquoted(value) if has_value else None for name, has_value, value in macros},
                include=[".", *map(_unquoted, given.include)],
                options=[_unquoted(each) for each in given.option],
                types=[self._variable(name) for name in given.type],
            )
        except BuildError as error:
            raise CellBuildError(str(error)) from None
        if program.log:
            print(program.log, file=sys.stderr)
        variables.update({given.name: program} if given.name else {name: program[name] for name in program})

    def _variable(self, name: str) -> Any:
        if name not in self.shell.user_ns:
            raise UsageError(f"there is no variable named {name}")
        return self.shell.user_ns[name]

    def _line_directive(self) -> str:
        """Makes errors name the cell, and count its lines as the editor does."""
        history = self.shell.history_manager.input_hist_raw
        before, found, _ = history[-1].partition("%%opencl")
        first_line = 2 + (before.count("\n") if found else 0)
        return f'#line {first_line} "In[{len(history) - 1}]"'


def _unquoted(word: str) -> str:
    """IPython keeps the quotes round an argument."""
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else word
