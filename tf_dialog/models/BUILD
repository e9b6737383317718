load("//bazel:python.bzl", "py_library")

package(default_visibility = ["//visibility:public"])

py_library(
    name = "models",
    srcs = glob(["**/*.py"]),
    deps = ["//tf_dialog/objectives"],
)
