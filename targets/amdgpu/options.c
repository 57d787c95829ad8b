#include "targets/amdgpu/options.h"

#include "ir/module.h"

#define OPTION_STRUCT struct amdgpu_options
#include "object/option_rows.h"

static const struct option_row rows[] = {
#include "targets/amdgpu/options.def"
};

static void read_module(void *own, const struct ir_module *module) {
  enum { VERSION_SCALE = 100 };
  struct amdgpu_options *options = own;
  for (uint32_t i = 0; i < module->flag_count; i++) {
    struct span name = module->flags[i].name;
    span_split(&name, '_'); /* a vendor's prefix, which has changed over time */
    if (span_is(name, "code_object_version"))
      options->code_object_version = min_u64(ir_node_bits(module->flags[i].value, 0) / VERSION_SCALE, UINT32_MAX);
  }
}

/* Flags that GPU builds give LLVM. They steer its optimizer, tune or switch its back end's passes, or add padding and
 * waits that right code does not need. Those that change what a program means or ask for output are left out. */
static const char ignored[] =
    "amdgpu-any-address-space-out-arguments,amdgpu-assume-*,amdgpu-atomic-optimizer-strategy,amdgpu-attributor-enable,"
    "amdgpu-barrier-signal-wait-latency,amdgpu-bypass-slow-div,amdgpu-coerce-illegal-types,amdgpu-dce-in-ra,"
    "amdgpu-disable-*,amdgpu-dpp-combine,amdgpu-early-*,amdgpu-enable-delay-alu,amdgpu-enable-image-intrinsic-"
    "optimizer,"
    "amdgpu-enable-lower-module-lds,amdgpu-enable-max-ilp-scheduling-strategy,amdgpu-enable-merge-m0,"
    "amdgpu-enable-power-sched,amdgpu-enable-pre-ra-optimizations,amdgpu-enable-promote-kernel-arguments,"
    "amdgpu-enable-rewrite-partial-reg-uses,amdgpu-enable-uniform-intrinsic-combine,amdgpu-enable-vopd,"
    "amdgpu-expert-scheduling-mode,amdgpu-function-calls,amdgpu-hard-clause-length-limit,amdgpu-igrouplp-*,"
    "amdgpu-indirect-*,amdgpu-inline-*,amdgpu-internalize-symbols,amdgpu-ir-lower-kernel-arguments,"
    "amdgpu-kernarg-preload,amdgpu-large-stride-*,amdgpu-limit-wave-threshold,amdgpu-link-time-closed-world,"
    "amdgpu-load-store-vectorizer,amdgpu-long-branch-factor,amdgpu-loop-prefetch,amdgpu-lower-module-lds-strategy,"
    "amdgpu-max-*,amdgpu-membound-threshold,amdgpu-memcpy-loop-unroll,amdgpu-mfma-*,amdgpu-mode-register,"
    "amdgpu-nsa-threshold,amdgpu-opt-*,amdgpu-prealloc-sgpr-spill-vgprs,amdgpu-prelink,amdgpu-promote-alloca-*,"
    "amdgpu-reassign-regs,amdgpu-scalar*,amdgpu-sched*,amdgpu-sdwa-peephole,amdgpu-set-wave-priority*,"
    "amdgpu-codegenprepare-*,amdgpu-enable-lower-exec-sync,amdgpu-enable-ocl-mangling-mismatch-workaround,"
    "amdgpu-enable-remove-incompatible-functions,amdgpu-module-splitting-*,amdgpu-s-branch-bits,"
    "amdgpu-stress-function-calls,amdgpu-verify-hsa-metadata,disable-lsr,disable-vector-combine,inline-threshold,"
    "sink-insts-to-avoid-spills,unroll-threshold,"
    "amdgpu-sgpr-hazard-*,amdgpu-simplify-libcall,amdgpu-snop-padding,amdgpu-spill-*,amdgpu-sroa,"
    "amdgpu-super-align-lds-globals,amdgpu-unroll-*,amdgpu-use-*,amdgpu-vgpr-index-mode,amdgpu-waitcnt-*,"
    "disable-promote-alloca-to-vector,enable-noalias-to-md-conversion,greedy-reverse-local-assignment,"
    "lsr-drop-solution,misched-*";

const struct option_table amdgpu_option_table = {rows, COUNT_OF(rows), sizeof(struct amdgpu_options), read_module,
                                                 ignored};
