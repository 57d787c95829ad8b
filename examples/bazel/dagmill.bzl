"""Compiles LLVM IR with dagmill, as a persistent multiplexed worker where Bazel allows one."""

_WORKER = {
    "requires-worker-protocol": "json",
    "supports-multiplex-sandboxing": "1",
    "supports-multiplex-workers": "1",
    "supports-worker-cancellation": "1",
    "supports-workers": "1",
}

def _run(ctx, words, inputs, output):
    arguments = ctx.actions.args()
    arguments.add_all(words + inputs + ["-o", output])
    arguments.use_param_file("@%s", use_always = True)
    arguments.set_param_file_format("multiline")
    ctx.actions.run(
        executable = ctx.executable.dagmill,
        arguments = [arguments],
        inputs = inputs,
        outputs = [output],
        mnemonic = "Dagmill",
        execution_requirements = _WORKER,
    )

def _dagmill_object(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".o")
    count = ctx.attr.shards
    if count == 1:
        _run(ctx, ctx.attr.flags, [ctx.file.src], output)
    else:
        shards = [ctx.actions.declare_file("%s.%d.shard" % (ctx.label.name, index)) for index in range(count)]
        for index, shard in enumerate(shards):
            _run(ctx, ctx.attr.flags + ["--shard=%d/%d" % (index, count)], [ctx.file.src], shard)
        _run(ctx, ["merge"], shards, output)
    return [DefaultInfo(files = depset([output]))]

dagmill_object = rule(
    implementation = _dagmill_object,
    attrs = {
        "src": attr.label(allow_single_file = [".bc", ".ll"], mandatory = True),
        "flags": attr.string_list(),
        "shards": attr.int(default = 1, doc = "Splits the module into this many actions, for remote execution."),
        "dagmill": attr.label(default = "//:dagmill", allow_single_file = True, executable = True, cfg = "exec"),
    },
)
