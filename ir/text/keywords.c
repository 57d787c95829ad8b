#include "ir/text/keywords.h"

#include "ir/debug_info.h"
#include "ir/function.h"
#include "ir/meanings.h"

struct word {
  const char *spelling;
  uint32_t value;
};

#define WORDS(...)        \
  (const struct word[]) { \
    __VA_ARGS__, { 0 }    \
  }
#define AT(field) offsetof(struct ir_di, field)
#define ATTRIBUTE(name, spelling, number) {spelling, IR_ATTRIBUTE_##name},
#define FLAG(name, spelling, bits) {"DIFlag" spelling, bits},
#define SUBPROGRAM_FLAG(name, spelling, bits) {"DISPFlag" spelling, bits},
#define DWARF(name, number) {"DW_" #name, number},

static const struct word dwarf_words[] = {
#include "ir/dwarf.def"
    IR_DI_FLAGS(FLAG) IR_DI_SUBPROGRAM_FLAGS(SUBPROGRAM_FLAG){0}};

/* clang-format off */
static const struct {
  enum keyword_kind kind;
  const struct word *words;
} groups[] = {
    {KEYWORD_OPCODE, WORDS({"ptrtoaddr", IR_PTRTOINT})},
    {KEYWORD_FLAG, WORDS(
        {"nuw", IR_NUW}, {"nsw", IR_NSW}, {"nusw", IR_NSW}, {"exact", IR_EXACT}, {"disjoint", IR_DISJOINT},
        {"nneg", IR_NNEG}, {"samesign", IR_SAMESIGN}, {"inbounds", IR_INBOUNDS | IR_NSW}, {"volatile", IR_VOLATILE},
        {"nnan", IR_NNAN}, {"ninf", IR_NINF}, {"nsz", IR_NSZ}, {"arcp", IR_ARCP}, {"contract", IR_CONTRACT},
        {"afn", IR_AFN}, {"reassoc", IR_REASSOC}, {"fast", IR_FAST_MATH})},
    {KEYWORD_TAIL, WORDS({"tail", IR_TAIL_MAY}, {"musttail", IR_TAIL_MUST}, {"notail", IR_TAIL_NEVER})},
    {KEYWORD_TYPE, WORDS(
        {"void", IR_TYPE_VOID}, {"half", IR_TYPE_HALF}, {"bfloat", IR_TYPE_BFLOAT}, {"float", IR_TYPE_FLOAT},
        {"double", IR_TYPE_DOUBLE}, {"fp128", IR_TYPE_FP128}, {"ptr", IR_TYPE_POINTER}, {"label", IR_TYPE_LABEL},
        {"metadata", IR_TYPE_METADATA}, {"token", IR_TYPE_TOKEN}, {"opaque", IR_TYPE_OPAQUE})},
    {KEYWORD_FILLER, WORDS(
        {"zeroinitializer", IR_CONSTANT_ZERO}, {"undef", IR_CONSTANT_UNDEF}, {"poison", IR_CONSTANT_POISON})},
    {KEYWORD_ORDERING, WORDS(
        {"unordered", IR_UNORDERED}, {"monotonic", IR_MONOTONIC}, {"acquire", IR_ACQUIRE}, {"release", IR_RELEASE},
        {"acq_rel", IR_ACQ_REL}, {"seq_cst", IR_SEQ_CST})},
    {KEYWORD_LINKAGE, WORDS(
        {"external", IR_LINKAGE_EXTERNAL}, {"available_externally", IR_LINKAGE_AVAILABLE_EXTERNALLY},
        {"linkonce", IR_LINKAGE_LINKONCE}, {"linkonce_odr", IR_LINKAGE_LINKONCE_ODR}, {"weak", IR_LINKAGE_WEAK},
        {"weak_odr", IR_LINKAGE_WEAK_ODR}, {"appending", IR_LINKAGE_APPENDING}, {"internal", IR_LINKAGE_INTERNAL},
        {"private", IR_LINKAGE_PRIVATE}, {"extern_weak", IR_LINKAGE_EXTERN_WEAK}, {"common", IR_LINKAGE_COMMON})},
    {KEYWORD_VISIBILITY, WORDS(
        {"default", IR_VISIBILITY_DEFAULT}, {"hidden", IR_VISIBILITY_HIDDEN}, {"protected", IR_VISIBILITY_PROTECTED})},
    {KEYWORD_UNNAMED_ADDR, WORDS({"unnamed_addr", IR_UNNAMED_ADDR}, {"local_unnamed_addr", IR_LOCAL_UNNAMED_ADDR})},
    {KEYWORD_ATTRIBUTE, (const struct word[]){IR_ATTRIBUTES(ATTRIBUTE){0}}},
    {KEYWORD_OTHER_ATTRIBUTE, WORDS(
        {"align", ATTRIBUTE_ALIGN}, {"alignstack", ATTRIBUTE_ALIGNSTACK}, {"memory", ATTRIBUTE_MEMORY},
        {"dereferenceable", ATTRIBUTE_DEREFERENCEABLE}, {"nofpclass", ATTRIBUTE_NOFPCLASS},
        {"denormal_fpenv", ATTRIBUTE_NEWER}, {"nooutline", ATTRIBUTE_NEWER})},
    {KEYWORD_DI_KIND, WORDS(
        {"DILocation", IR_DI_LOCATION}, {"DIFile", IR_DI_FILE}, {"DICompileUnit", IR_DI_COMPILE_UNIT},
        {"DISubprogram", IR_DI_SUBPROGRAM}, {"DILexicalBlock", IR_DI_LEXICAL_BLOCK},
        {"DILexicalBlockFile", IR_DI_LEXICAL_BLOCK_FILE}, {"DINamespace", IR_DI_NAMESPACE}, {"DIModule", IR_DI_MODULE},
        {"DIBasicType", IR_DI_BASIC_TYPE}, {"DIDerivedType", IR_DI_DERIVED_TYPE},
        {"DICompositeType", IR_DI_COMPOSITE_TYPE}, {"DISubroutineType", IR_DI_SUBROUTINE_TYPE},
        {"DISubrange", IR_DI_SUBRANGE}, {"DIEnumerator", IR_DI_ENUMERATOR},
        {"DITemplateTypeParameter", IR_DI_TEMPLATE_TYPE}, {"DITemplateValueParameter", IR_DI_TEMPLATE_VALUE},
        {"DIGlobalVariable", IR_DI_GLOBAL_VARIABLE}, {"DIGlobalVariableExpression", IR_DI_GLOBAL_VARIABLE_EXPRESSION},
        {"DILocalVariable", IR_DI_LOCAL_VARIABLE}, {"DILabel", IR_DI_LABEL}, {"DIExpression", IR_DI_EXPRESSION},
        {"DIImportedEntity", IR_DI_IMPORTED_ENTITY})},
    {KEYWORD_DI_NUMBER, dwarf_words},
    {KEYWORD_DI_NUMBER, WORDS(
        {"true", 1}, {"CSK_MD5", 1}, {"CSK_SHA1", 2}, {"CSK_SHA256", 3}, {"FullDebug", IR_DI_FULL_DEBUG},
        {"LineTablesOnly", IR_DI_LINE_TABLES_ONLY}, {"DebugDirectivesOnly", IR_DI_DIRECTIVES_ONLY},
        {"DW_VIRTUALITY_virtual", IR_DI_IS_VIRTUAL}, {"DW_VIRTUALITY_pure_virtual", IR_DI_IS_PURE_VIRTUAL},
        {"DW_OP_LLVM_fragment", IR_DI_OP_FRAGMENT}, {"DW_OP_LLVM_convert", IR_DI_OP_CONVERT},
        {"DW_OP_LLVM_arg", IR_DI_OP_ARGUMENT})},
    {KEYWORD_DI_FIELD, WORDS(
        {"tag:", AT(tag)}, {"encoding:", AT(encoding)}, {"language:", AT(encoding)}, {"checksumkind:", AT(encoding)},
        {"line:", AT(line)}, {"column:", AT(column)}, {"scopeLine:", AT(scope_line)}, {"flags:", AT(flags)},
        {"spFlags:", AT(subprogram_flags)}, {"virtuality:", AT(subprogram_flags)}, {"arg:", AT(index)},
        {"virtualIndex:", AT(index)}, {"emissionKind:", AT(index)}, {"align:", AT(alignment)},
        {"isUnsigned:", AT(is_unsigned)}, {"defaulted:", AT(is_default)}, {"isOptimized:", AT(is_default)})},
    {KEYWORD_DI_HANDLE, WORDS(
        {"name:", AT(name)}, {"filename:", AT(name)}, {"producer:", AT(name)}, {"linkageName:", AT(linkage_name)},
        {"directory:", AT(directory)}, {"checksum:", AT(checksum)}, {"scope:", AT(scope)}, {"file:", AT(file)},
        {"unit:", AT(unit)}, {"inlinedAt:", AT(inlined_at)}, {"type:", AT(type)}, {"baseType:", AT(type)},
        {"types:", AT(type)}, {"containingType:", AT(containing_type)}, {"vtableHolder:", AT(containing_type)},
        {"declaration:", AT(declaration)}, {"entity:", AT(entity)}, {"var:", AT(entity)}, {"extraData:", AT(extra)},
        {"expr:", AT(expression)}, {"count:", AT(count)}, {"lowerBound:", AT(lower_bound)},
        {"upperBound:", AT(upper_bound)}, {"elements:", AT(elements)}, {"retainedNodes:", AT(elements)},
        {"enums:", AT(elements)}, {"templateParams:", AT(template_parameters)},
        {"retainedTypes:", AT(retained_types)}, {"globals:", AT(globals)}, {"imports:", AT(imports)})},
};
/* clang-format on */

static void add(struct keywords *keywords, struct span word, enum keyword_kind kind, uint32_t value) {
  const char *end = word.data + word.length;
  size_t slot = (size_t)(find_keyword(keywords, word, end) - keywords->slots);
  keywords->slots[slot] = (struct keyword){head_of_word(word, end), word.data, value, (uint8_t)word.length, kind};
  if (word.length < 8 && kind < KEYWORD_DI_KIND)
    keywords->short_slots[short_slot_of(keywords->slots[slot].head)] = (uint16_t)slot;
}

static void add_all(struct keywords *keywords, struct span words, enum keyword_kind kind) {
  while (words.length) add(keywords, span_split(&words, ' '), kind, 0);
}

/* The attributes that the parser acts on replace these entries. */
static void add_meanings(struct keywords *keywords, const struct ir_meaning *row) {
  for (struct span rest = row->names; row->kind == IR_NAME_ATTRIBUTE && rest.length;)
    add(keywords, span_split(&rest, ','), KEYWORD_OTHER_ATTRIBUTE, ATTRIBUTE_IGNORED);
  for (struct span rest = row->names; row->kind == IR_NAME_CONVENTION && rest.length;) {
    struct ir_convention_name name = ir_take_convention(&rest);
    add(keywords, name.spelling, KEYWORD_CONVENTION, name.number);
  }
}

const struct keywords *text_make_keywords(struct arena *arena) {
  struct keywords *keywords = arena_new(arena, struct keywords, 1);
  /* These are only here to be found quickly. */
  add_all(keywords, SPAN("eq ne ugt uge ult ule sgt sge slt sle to x null false unwind"), KEYWORD_NONE);
  for (const struct ir_meaning *row = ir_meanings; row->verdict; row++) add_meanings(keywords, row);
  for (enum ir_opcode opcode = IR_RET; opcode < IR_OPCODE_COUNT; opcode++)
    add(keywords, span_of(ir_opcode_name(opcode)), KEYWORD_OPCODE, opcode);
  for (size_t i = 0; i < COUNT_OF(groups); i++)
    for (const struct word *word = groups[i].words; word->spelling; word++)
      add(keywords, span_of(word->spelling), groups[i].kind, word->value);
  add_all(keywords, SPAN("x86_fp80 x86_mmx x86_amx ppc_fp128 target"), KEYWORD_FOREIGN_TYPE);
  add_all(keywords, SPAN("catchswitch catchpad catchret cleanuppad cleanupret"), KEYWORD_FUNCLET);
  return keywords;
}
