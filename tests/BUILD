load("//bazel:python.bzl", "py_library", "py_test")

TESTS = glob(["**/test_*.py"])

py_library(
    name = "fixtures",
    data = glob(
        ["**"],
        exclude = TESTS + ["**/__pycache__/**"],
    ) + [
        "//:project_files",
        "//export:files",
    ],
    deps = [
        "//benchmarks",
        "//tf_dialog",
    ],
)

# One target a file, such as //tests:serving/test_client.
[
    py_test(
        name = test.removesuffix(".py"),
        timeout = "long",
        srcs = [test],
        deps = [":fixtures"],
    )
    for test in TESTS
]
