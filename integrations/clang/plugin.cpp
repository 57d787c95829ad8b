// dagmill as clang's back end: clang -fpass-plugin=dagmill-clang.so. This is the only file that includes LLVM's
// headers. It links no LLVM: the symbols are those of the clang that loads it.
#include <dlfcn.h>

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Module.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/PrettyStackTrace.h>
#include <llvm/Support/Signals.h>
#include <llvm/Support/StringSaver.h>
#include <llvm/Target/TargetMachine.h>

#include "integrations/clang/compile.h"

using namespace llvm;

namespace {

// A list of C strings.
class Words {
  BumpPtrAllocator memory;
  StringSaver saver{memory};
  SmallVector<const char *, 0> words;

public:
  void add(const Twine &word) { words.push_back(saver.save(word).data()); }
  void add_if(bool condition, const Twine &word) {
    if (condition) add(word);
  }
  void add_unless_empty(const char *flag, StringRef value) { add_if(!value.empty(), flag + value); }
  void split(StringRef line) { cl::TokenizeGNUCommandLine(line, saver, words); }
  Error expand_flag_files() {
    return cl::ExpansionContext(memory, cl::TokenizeGNUCommandLine).expandResponseFiles(words);
  }
  const char *const *finish() {
    words.push_back(nullptr);
    return words.data();
  }
};

void add_target(Words &flags, const TargetMachine &machine, CodeGenFileType type) {
  static const char *const relocation_models[] = {"static", "pic", "dynamic-no-pic", "ropi", "rwpi", "ropi-rwpi"};
  static const char *const code_models[] = {"tiny", "small", "kernel", "medium", "large"};
  static const char *const file_types[] = {"asm", "obj", "null"};
  const TargetOptions &options = machine.Options;
  flags.add("-O" + Twine(static_cast<int>(machine.getOptLevel())));
  flags.add(Twine("-filetype=") + file_types[static_cast<int>(type)]);
  flags.add_unless_empty("-mcpu=", machine.getTargetCPU());
  flags.add_unless_empty("-mattr=", machine.getTargetFeatureString());
  flags.add_unless_empty("-target-abi=", options.MCOptions.ABIName);
  flags.add(Twine("-relocation-model=") + relocation_models[machine.getRelocationModel()]);
  flags.add_if(machine.getCodeModel() != CodeModel::Small, Twine("-code-model=") + code_models[machine.getCodeModel()]);
  flags.add_if(options.FloatABIType == FloatABI::Soft, "-float-abi=soft");
  flags.add_if(options.FloatABIType == FloatABI::Hard, "-float-abi=hard");
  flags.add_if(options.AllowFPOpFusion == FPOpFusion::Fast, "-fp-contract=fast");
  flags.add_if(options.AllowFPOpFusion == FPOpFusion::Strict, "-fp-contract=off");
}

// Left out are the licences that a back end need not use (fast math, address significance), what the module states too
// (DWARF64), and the settings of other targets and formats. docs/clang.md lists them.
void add_code_settings(Words &flags, const TargetOptions &options) {
  flags.add_if(options.GuaranteedTailCallOpt, "-tailcallopt");
  flags.add_if(options.TrapUnreachable, "-trap-unreachable");
  flags.add_if(options.TrapUnreachable && options.NoTrapAfterNoreturn, "-no-trap-after-noreturn");
  flags.add_if(options.EmulatedTLS, "-emulated-tls");
  flags.add_if(options.EnableTLSDESC, "-enable-tlsdesc");
  flags.add_if(options.TLSSize, "-tls-size=" + Twine(unsigned{options.TLSSize}));
  flags.add_if(options.ExceptionModel == ExceptionHandling::SjLj, "-exception-model=sjlj");
  flags.add_if(options.ExceptionModel == ExceptionHandling::WinEH, "-exception-model=wineh");
  flags.add_if(options.ExceptionModel == ExceptionHandling::Wasm, "-exception-model=wasm");
  flags.add_if(options.LoopAlignment, "-align-loops=" + Twine(options.LoopAlignment));
  flags.add_if(options.EnableMachineFunctionSplitter, "-split-machine-functions");
  flags.add_if(options.EnableStaticDataPartitioning, "-partition-static-data-sections");
  flags.add_if(options.JMCInstrument, "-enable-jmc-instrument");
  flags.add_if(!options.StackUsageOutput.empty(), "-print-stack-usage");
}

void add_object_settings(Words &flags, const TargetOptions &options) {
  flags.add_if(options.FunctionSections, "-function-sections");
  flags.add_if(options.DataSections, "-data-sections");
  flags.add_if(!options.UniqueSectionNames, "-unique-section-names=false");
  flags.add_if(options.SeparateNamedSections, "-separate-named-sections");
  flags.add_if(options.NoZerosInBSS, "-nozero-initialized-in-bss");
  flags.add_if(!options.UseInitArray, "-use-ctors");
  flags.add_if(options.EmitStackSizeSection, "-stack-size-section");
  flags.add_if(options.EmitCallGraphSection, "-call-graph-section");
  flags.add_if(options.BBAddrMap, "-basic-block-address-map");
  flags.add_if(options.BBSections != BasicBlockSection::None, "-basic-block-sections");
  flags.add_if(options.ForceDwarfFrameSection, "-force-dwarf-frame-section");
  flags.add_if(options.MCOptions.Crel, "-crel");
  flags.add_if(options.MCOptions.MCSaveTempLabels, "-save-temp-labels");
  flags.add_if(options.MCOptions.EmitSFrameUnwind, "-gsframe");
  for (const std::string &folder : options.MCOptions.IASSearchPaths) flags.add("-I=" + folder); // for .incbin
}

void add_debug_settings(Words &flags, const TargetOptions &options) {
  const MCTargetOptions &assembler = options.MCOptions;
  flags.add_if(assembler.DwarfVersion, "-dwarf-version=" + Twine(assembler.DwarfVersion));
  flags.add_if(options.DebugStrictDwarf, "-strict-dwarf");
  flags.add_if(assembler.CompressDebugSections == DebugCompressionType::Zlib, "-compress-debug-sections=zlib");
  flags.add_if(assembler.CompressDebugSections == DebugCompressionType::Zstd, "-compress-debug-sections=zstd");
  flags.add_unless_empty("-split-dwarf-file=", assembler.SplitDwarfFile);
}

// What clang files under -Wbackend-plugin.
class PluginDiagnostic : public DiagnosticInfo {
  std::string text;

  static int kind() {
    static const int kind = getNextAvailablePluginDiagnosticKind();
    return kind;
  }

public:
  PluginDiagnostic(DiagnosticSeverity severity, const Twine &text)
      : DiagnosticInfo(kind(), severity), text(("dagmill: " + text).str()) {}
  void print(DiagnosticPrinter &printer) const override { printer << text; }
};

// Diagnostics are kept until the end, because after a refusal clang's own back end would repeat the warnings.
struct Results {
  raw_pwrite_stream &output;
  BumpPtrAllocator memory{};
  StringSaver saver{memory};
  std::vector<dagmill_diagnostic> diagnostics{};
  std::string listings{};
};

void keep_diagnostic(void *context, const dagmill_diagnostic *diagnostic) {
  Results &results = *static_cast<Results *>(context);
  if (diagnostic->severity == DAGMILL_LISTING) {
    results.listings += diagnostic->text;
    return;
  }
  dagmill_diagnostic &copy = results.diagnostics.emplace_back(*diagnostic);
  for (const char **text : {&copy.symbol, &copy.message, &copy.text, &copy.source_file, &copy.callee, &copy.note})
    *text = results.saver.save(*text).data();
}

void write_output(void *results, const void *output, size_t size) {
  static_cast<Results *>(results)->output.write(static_cast<const char *>(output), size);
}

bool is_error(const dagmill_diagnostic &diagnostic) { return diagnostic.severity == DAGMILL_ERROR; }

std::string with_place(const dagmill_diagnostic &diagnostic) {
  std::string place;
  if (diagnostic.source_line) place = (diagnostic.source_file + (":" + Twine(diagnostic.source_line)) + ": ").str();
  if (*diagnostic.symbol) place += "in '" + demangle(diagnostic.symbol) + "': ";
  return place + diagnostic.message;
}

// -Wa,--fatal-warnings and -Wa,--no-warn.
void report_assembly_warning(LLVMContext &context, const MCTargetOptions &options, const dagmill_diagnostic &warning) {
  if (options.MCNoWarn) return;
  context.diagnose(
      DiagnosticInfoInlineAsm(warning.cookie, warning.message, options.MCFatalWarnings ? DS_Error : DS_Warning));
}

// In LLVM's own classes where it has them, so that clang finds the source line and the warning's group.
void report(Module &module, const TargetMachine &machine, const dagmill_diagnostic &diagnostic) {
  LLVMContext &context = module.getContext();
  DiagnosticSeverity severity = is_error(diagnostic) ? DS_Error : DS_Warning;
  const Function *function = module.getFunction(diagnostic.symbol);
  if (diagnostic.kind == DAGMILL_KIND_DONT_CALL)
    context.diagnose(DiagnosticInfoDontCall(diagnostic.callee, diagnostic.note, severity, diagnostic.cookie));
  else if (diagnostic.kind == DAGMILL_KIND_FRAME_SIZE && function)
    context.diagnose(DiagnosticInfoStackSize(*function, diagnostic.frame_size, diagnostic.frame_limit, severity));
  else if (diagnostic.kind == DAGMILL_KIND_ASSEMBLY && severity == DS_Warning)
    report_assembly_warning(context, machine.Options.MCOptions, diagnostic);
  else if (diagnostic.kind == DAGMILL_KIND_INTERNAL)
    context.diagnose(PluginDiagnostic(DS_Error, Twine(diagnostic.text) + "The module is what -emit-llvm writes."));
  else
    context.diagnose(PluginDiagnostic(severity, with_place(diagnostic)));
}

// The lines of -print-stack-usage go to the file of -fstack-usage.
void print_listings(Module &module, const std::string &usage_path, StringRef listings) {
  std::string usage;
  for (StringRef line; !listings.empty();) {
    std::tie(line, listings) = listings.split('\n');
    if (!usage_path.empty() && (line.ends_with("\tstatic") || line.ends_with("\tdynamic")))
      usage += line.str() + '\n';
    else
      errs() << line << '\n';
  }
  if (usage_path.empty()) return;
  Error error = writeToOutput(usage_path, [&](raw_ostream &file) { return file << usage, Error::success(); });
  if (error) module.getContext().diagnose(PluginDiagnostic(DS_Error, toString(std::move(error))));
}

void report_refusal(LLVMContext &context, const dagmill_diagnostic &refusal) {
  context.diagnose(PluginDiagnostic(DS_Warning, with_place(refusal) + "; using clang's own back end"));
  if (refusal.cookie) context.diagnose(DiagnosticInfoInlineAsm(refusal.cookie, "dagmill stopped here", DS_Note));
}

// Without the symbol table that WriteBitcodeToFile adds, for which LLVM would parse the module's assembly.
SmallVector<char, 0> bitcode_of(const Module &module) {
  SmallVector<char, 0> bitcode;
  BitcodeWriter writer(bitcode);
  writer.writeModule(module);
  writer.writeStrtab();
  return bitcode;
}

// Returns false to leave the module to clang.
bool generate_code(Module &module, TargetMachine &machine, CodeGenFileType type, raw_pwrite_stream &output) {
  if (!machine.getTargetTriple().isMIPS() && !machine.getTargetTriple().isAMDGCN()) return false;
  PrettyStackTraceString blame("Generating code with dagmill: a crash here is dagmill's bug, not LLVM's");
  Words settings, command_line, user_flags;
  add_target(settings, machine, type);
  add_code_settings(settings, machine.Options);
  add_object_settings(settings, machine.Options);
  if (!module.debug_compile_units().empty()) add_debug_settings(settings, machine.Options);
  command_line.split(machine.Options.MCOptions.CommandlineArgs);
  if (const char *flags = getenv("DAGMILL_FLAGS")) user_flags.split(flags);
  if (Error error = user_flags.expand_flag_files()) {
    module.getContext().diagnose(PluginDiagnostic(DS_Error, "DAGMILL_FLAGS: " + toString(std::move(error))));
    return true;
  }

  SmallVector<char, 0> bitcode = bitcode_of(module);
  Results results{output};
  clang_module request{module.getSourceFileName().c_str(),
                       bitcode.data(),
                       bitcode.size(),
                       settings.finish(),
                       command_line.finish(),
                       user_flags.finish(),
                       keep_diagnostic,
                       write_output,
                       &results};
  bool is_refused = compile_for_clang(&request);
  auto error = find_if(results.diagnostics, is_error);
  if (is_refused && error->kind != DAGMILL_KIND_DONT_CALL) {
    report_refusal(module.getContext(), *error);
    return false;
  }
  print_listings(module, machine.Options.StackUsageOutput, results.listings);
  for (const dagmill_diagnostic &diagnostic : results.diagnostics) report(module, machine, diagnostic);
  return true;
}

// Another version lays out LLVM's classes differently, and even the struct that the entry point returns.
void require_our_llvm() {
  using GetVersion = void(unsigned *major, unsigned *minor, unsigned *patch);
  unsigned major = 0;
  if (void *symbol = dlsym(RTLD_DEFAULT, "LLVMGetVersion"))
    reinterpret_cast<GetVersion *>(symbol)(&major, nullptr, nullptr);
  if (major == LLVM_VERSION_MAJOR) return;
  // report_fatal_error would ask for a bug report to LLVM.
  fprintf(stderr, "error: dagmill-clang.so needs clang %d, but this compiler's LLVM is %s\n", LLVM_VERSION_MAJOR,
          major ? std::to_string(major).c_str() : "older than 16");
  sys::RunInterruptHandlers(); // removes the unfinished output
  _Exit(1);
}

} // namespace

extern "C" DAGMILL_API PassPluginLibraryInfo llvmGetPassPluginInfo() {
  require_our_llvm();
  return {LLVM_PLUGIN_API_VERSION, "dagmill", DAGMILL_VERSION, nullptr, generate_code};
}
