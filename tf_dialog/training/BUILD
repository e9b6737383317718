load("//bazel:python.bzl", "py_library")

package(default_visibility = ["//visibility:public"])

py_library(
    name = "training",
    srcs = glob(["**/*.py"]),
    deps = [
        "//tf_dialog/evaluation:metrics",
        "//tf_dialog/models",
        "//tf_dialog/serving",
    ],
)
