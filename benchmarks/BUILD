load("//bazel:python.bzl", "py_binary", "py_library")

SCRIPTS = glob(["*.py"])

py_library(
    name = "benchmarks",
    srcs = SCRIPTS,
    data = ["results_page.md"],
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
    if script not in ("__init__.py", "claims.py", "field.py", "results_page.py", "stock_keras.py")
]
