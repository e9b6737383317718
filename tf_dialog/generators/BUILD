load("//bazel:python.bzl", "py_library")

package(default_visibility = ["//visibility:public"])

py_library(
    name = "generators",
    srcs = glob(["**/*.py"]),
    deps = [
        "//tf_dialog/data",
        "//tf_dialog/decoding",
        "//tf_dialog/pretrained",
    ],
)
