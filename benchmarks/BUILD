load("//bazel:python.bzl", "py_binary", "py_library")

SCRIPTS = glob(["*.py"])

py_library(
    name = "benchmarks",
    srcs = SCRIPTS,
    visibility = ["//tests:__pkg__"],
    deps = ["//tf_dialog"],
)

[
    py_binary(
        name = script.removesuffix(".py"),
        module = "benchmarks." + script.removesuffix(".py"),
        deps = [":benchmarks"],
    )
    for script in SCRIPTS
    if script not in ("__init__.py", "stock_keras.py")
]
