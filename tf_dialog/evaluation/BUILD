load("//bazel:python.bzl", "py_library")

package(default_visibility = ["//visibility:public"])

# Apart from the rest, since serving needs it and the rest needs serving.
py_library(
    name = "metrics",
    srcs = [
        "__init__.py",
        "metrics.py",
    ],
    deps = ["//tf_dialog/data"],
)

py_library(
    name = "evaluation",
    srcs = glob(["**/*.py"]),
    deps = [
        ":metrics",
        "//tf_dialog/models",
        "//tf_dialog/serving",
        "//tf_dialog/training",
    ],
)
