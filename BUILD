filegroup(
    name = "project_files",
    srcs = ["pyproject.toml"] + glob([
        "*.md",
        "docs/**",
    ]),
    visibility = ["//tests:__pkg__"],
)
