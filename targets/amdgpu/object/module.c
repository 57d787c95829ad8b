#include "targets/amdgpu/object/module.h"

#include "targets/amdgpu/machine/assembler.h"
#include "targets/amdgpu/object/lds.h"

/* A C library's takes its format by a flat pointer, and is called like any function. */
static bool is_opencl_printf(const struct ir_global *global) {
  if (!global || global->kind != IR_FUNCTION || global->is_defined || !span_is(global->name, "printf")) return false;
  const struct ir_type *format = global->type->count == 1 ? global->type->members[0] : NULL;
  return format && format->kind == IR_TYPE_POINTER && format->address_space == AMDGPU_SPACE_CONSTANT;
}

static bool is_any(const struct ir_global *function) { return function != NULL; }

/* A byte for each call. */
static struct span count_prints(const struct ir_body *body, struct arena *arena) {
  size_t count = 0;
  for (const struct ir_instruction *at = body->instructions; at < body->instructions + body->instruction_count; at++) {
    const struct ir_constant *callee = ir_is_call(at->opcode) ? ir_value_constant(body, ir_callee(at)) : NULL;
    count += callee && callee->kind == IR_CONSTANT_GLOBAL && is_opencl_printf(callee->global);
  }
  return (struct span){arena_new(arena, char, count), count};
}

/* The runtime indexes a table by these numbers, so they are dense, and follow those that the module already has. */
static void number_formats(struct survey *survey, struct amdgpu_module *found) {
  const struct ir_module *module = survey->module;
  const struct ir_global *printf = ir_find_global(module, SPAN("printf"));
  if (!is_opencl_printf(printf)) return;
  struct span *calls = arena_new(survey->arena, struct span, module->global_count);
  survey->scan(survey, is_any, count_prints, calls);
  found->first_formats = arena_raw(survey->arena, uint32_t, module->global_count);
  uint32_t next = ir_find_named_metadata(module, SPAN("llvm.printf.fmts")).count + 1;
  for (uint32_t i = 0; i < module->global_count; i++) {
    found->first_formats[i] = next;
    next += (uint32_t)calls[i].length;
    if (calls[i].length) found->printf = printf;
  }
}

/* The runtime launches this in one work-item. It calls what the linker has gathered, from the first or the last. */
static void add_kernel(struct buffer *text, const struct ir_module *module, const char *list, const char *stem,
                       const char *kernel, bool runs_backward) {
  const struct ir_global *functions = ir_find_global(module, span_of(list));
  if (!functions || !functions->type->count || ir_find_global(module, span_of(kernel))) return;
  const char *from = runs_backward ? "end" : "start", *to = runs_backward ? "start" : "end";
  buffer_print(text, "@__%s_array_start = external addrspace(1) constant [0 x ptr]\n", stem);
  buffer_print(text, "@__%s_array_end = external addrspace(1) constant [0 x ptr]\n", stem);
  buffer_print(text,
               "define weak_odr amdgpu_kernel void @%s() \"amdgpu-flat-work-group-size\"=\"1,1\" \"device-%s\" {\n"
               "entry:\n"
               "  br label %%test\n"
               "test:\n"
               "  %%at = phi ptr addrspace(1) [@__%s_array_%s, %%entry], [%%next, %%step]\n"
               "  %%ends = icmp eq ptr addrspace(1) %%at, @__%s_array_%s\n"
               "  br i1 %%ends, label %%done, label %%step\n"
               "step:\n"
               "  %%next = getelementptr ptr, ptr addrspace(1) %%at, i64 %d\n"
               "  %%function = load ptr, ptr addrspace(1) %%%s\n"
               "  call void %%function()\n"
               "  br label %%test\n"
               "done:\n"
               "  ret void\n"
               "}\n",
               kernel, stem, stem, from, stem, to, runs_backward ? -1 : 1, runs_backward ? "next" : "at");
}

struct span amdgpu_constructor_kernels(const struct ir_module *module, struct arena *arena) {
  struct buffer text = {.arena = arena};
  add_kernel(&text, module, "llvm.global_ctors", "init", "amdgcn.device.init", false);
  add_kernel(&text, module, "llvm.global_dtors", "fini", "amdgcn.device.fini", true);
  return buffer_span(&text);
}

const void *amdgpu_survey(struct survey *survey) {
  struct amdgpu_module *found = arena_new(survey->arena, struct amdgpu_module, 1);
  found->lds = amdgpu_survey_lds(survey);
  found->assembly = amdgpu_survey_assembly(survey);
  number_formats(survey, found);
  const struct ir_module *module = survey->module;
  for (const struct ir_global *global = module->globals; global < module->globals + module->global_count; global++)
    found->declares_functions |= global->kind == IR_FUNCTION && !ir_is_emitted(global) && global != found->printf &&
                                 !span_starts_with(global->name, SPAN("llvm."));
  return found;
}
