exports_files(["python.bzl"])
