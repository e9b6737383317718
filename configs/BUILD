filegroup(
    name = "configs",
    srcs = glob(["**/*.flags"]),
    visibility = ["//visibility:public"],
)
