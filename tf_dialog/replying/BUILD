load("//bazel:python.bzl", "py_library")

package(default_visibility = ["//visibility:public"])

py_library(
    name = "replying",
    srcs = glob(["**/*.py"]),
    deps = [
        "//tf_dialog/keywords",
        "//tf_dialog/models",
    ],
)
