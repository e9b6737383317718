load("//bazel:python.bzl", "py_binary")

# bazel run //export -- --run_dir=runs/quickstart
alias(
    name = "export",
    actual = "//tf_dialog:export",
)

py_binary(
    name = "grpc_client",
    srcs = ["grpc_client.py"],
    module = "export.grpc_client",
)

filegroup(
    name = "files",
    srcs = glob(["*"]),
    visibility = ["//tests:__pkg__"],
)
