# Copy the dagmill command, main.bc and fibonacci.bc here, then: bazel build //:all
load(":dagmill.bzl", "dagmill_object")

exports_files(["dagmill"])

dagmill_object(
    name = "main",
    src = "main.bc",
)

dagmill_object(
    name = "fibonacci",
    src = "fibonacci.bc",
    flags = ["-O1"],
    shards = 2,
)
