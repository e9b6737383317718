"""Python rules that run the python3.14 on PATH. Bazel's own would download three repositories and a toolchain."""

_ATTRS = {
    "srcs": attr.label_list(allow_files = [".py"]),
    "data": attr.label_list(allow_files = True),
    "deps": attr.label_list(),
}

# Bazel starts a target in its runfiles. Putting them first on the path hides any installed copy of the package, so a
# missing dependency fails.
_LAUNCHER = """#!/bin/sh
export PYTHONPATH="$PWD" PYTHONDONTWRITEBYTECODE=1
exec python3.14 {arguments} "$@"
"""

def _runfiles(ctx):
    own = ctx.runfiles(ctx.files.srcs + ctx.files.data)
    return own.merge_all([dep[DefaultInfo].default_runfiles for dep in ctx.attr.deps])

def _launch(ctx, arguments):
    launcher = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.write(launcher, _LAUNCHER.format(arguments = arguments), is_executable = True)
    return [DefaultInfo(executable = launcher, runfiles = _runfiles(ctx))]

def _library(ctx):
    return [DefaultInfo(files = depset(ctx.files.srcs), runfiles = _runfiles(ctx))]

def _binary(ctx):
    return _launch(ctx, "-m " + ctx.attr.module)

def _test(ctx):
    return _launch(ctx, "-m pytest -p no:cacheprovider " + " ".join([file.short_path for file in ctx.files.srcs]))

py_library = rule(_library, attrs = _ATTRS)
py_binary = rule(_binary, attrs = _ATTRS | {"module": attr.string(mandatory = True)}, executable = True)
py_test = rule(_test, attrs = _ATTRS, test = True)
