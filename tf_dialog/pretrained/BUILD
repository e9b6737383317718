load("//bazel:python.bzl", "py_library")

package(default_visibility = ["//visibility:public"])

py_library(
    name = "pretrained",
    srcs = glob(["**/*.py"]),
    deps = ["//tf_dialog/text"],
)
