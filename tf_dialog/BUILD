load("//bazel:python.bzl", "py_binary", "py_library")

package(default_visibility = ["//visibility:public"])

COMMANDS = [
    "chat",
    "describe",
    "evaluate",
    "export",
    "quickstart",
    "rate",
    "sample_desk",
    "serve",
    "train",
]

COMMAND_FILES = [command + ".py" for command in COMMANDS]

# What every package may import: errors, settings, flags.
py_library(
    name = "base",
    srcs = glob(
        ["*.py"],
        exclude = COMMAND_FILES,
    ),
    data = ["//configs"],
)

py_library(
    name = "tf_dialog",
    srcs = glob(COMMAND_FILES),
    deps = [
        "//tf_dialog/evaluation",
        "//tf_dialog/serving",
        "//tf_dialog/training",
    ],
)

[
    py_binary(
        name = command,
        module = "tf_dialog." + command,
        deps = [":tf_dialog"],
    )
    for command in COMMANDS
]
