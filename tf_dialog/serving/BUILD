load("//bazel:python.bzl", "py_library")

package(default_visibility = ["//visibility:public"])

py_library(
    name = "serving",
    srcs = glob(["**/*.py"]),
    data = glob(["page/*"]),
    deps = ["//tf_dialog/exporting"],
)
