// Registers the passes with clang, flang and opt.

#include <dlfcn.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>

#include "pass/llvm_versions.h"
#include "pass/passes.h"

using namespace llvm;

namespace ti::pass {
namespace {

cl::opt<bool> counts_nothing("ticc-no-count", cl::desc("Do not count the work between MPI calls"));
cl::opt<bool> counts_work("ticc-count-work",
                          cl::desc("Time even the briefest calls to code that is not counted"));
cl::opt<bool> drops_lines("ticc-drop-lines", cl::desc("Debug information is there only for the call sites"));
cl::list<std::string> warning_flags("ticc-warning", cl::value_desc("[no-]name"),
                                    cl::desc("Turn a warning about MPI calls on or off"));

// Runs its step once for each module, however often the plugin is loaded or the module is compiled.
struct Step : PassInfoMixin<Step> {
  Step(const char* mark, bool (*step)(Module&)) : mark(mark), step(step) {}

  PreservedAnalyses run(Module& module, ModuleAnalysisManager& /*analyses*/) const {
    if (module.getNamedMetadata(mark) != nullptr || !step(module)) return PreservedAnalyses::all();
    module.getOrInsertNamedMetadata(mark);
    return PreservedAnalyses::none();
  }
  static StringRef name() { return "ticc"; }
  static bool isRequired() { return true; }  // Also at -O0.

  const char* mark;
  bool (*step)(Module&);
};

// Carrying it all through the optimiser would take longer than all else that the plugin does.
bool keep_only_lines_of_calls_and_loops(Module& module) {
  for (Function& function : module) {
    for (Instruction& instruction : make_early_inc_range(instructions(function))) {
      if (!isa<CallBase>(instruction) && !instruction.isTerminator()) instruction.setDebugLoc({});
      drop_variables(instruction);
    }
  }
  return true;
}

bool drop_lines(Module& module) { return StripDebugInfo(module); }

void add_early_steps(ModulePassManager& passes) {
  // Later runs find the mark, and stay silent.
  passes.addPass(Step("ticc.sites", warn_about_calls));
  passes.addPass(Step("ticc.sites", rewrite_call_sites));
  passes.addPass(Step("ticc.apart", keep_callers_apart));
  if (drops_lines) passes.addPass(Step("ticc.variables", keep_only_lines_of_calls_and_loops));
}

void add_late_steps(ModulePassManager& passes) {
  passes.addPass(Step("ticc.tails", expose_tail_calls));
  if (!counts_nothing) passes.addPass(Step("ticc.work", count_work));
  passes.addPass(Step("ticc.callers", track_callers));
  if (drops_lines) passes.addPass(Step("ticc.lines", drop_lines));
}

void register_passes(PassBuilder& builder) {
  // Any later, and the optimiser has merged calls from different lines.
  builder.registerPipelineStartEPCallback(
      [](ModulePassManager& passes, OptimizationLevel) { add_early_steps(passes); });
  builder.registerOptimizerLastEPCallback(
      [](ModulePassManager& passes, auto... /*level and phase*/) { add_late_steps(passes); });
  builder.registerPipelineParsingCallback(
      [](StringRef name, ModulePassManager& passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (name != "ticc") return false;
        add_early_steps(passes);
        add_late_steps(passes);
        return true;
      });
}

// `opt -load` only runs initialisers, so this one asks opt to load the same file as a pass plugin.
[[maybe_unused]] const bool loads_itself = [] {
  cl::Option* option = cl::getRegisteredOptions().lookup("load-pass-plugin");
  Dl_info self;
  if (option == nullptr || dladdr(&counts_work, &self) == 0) return false;
  // With -load-pass-plugin, opt is walking this very list.
  auto* plugins = static_cast<cl::list<std::string>*>(option);
  if (any_of(*plugins, [](StringRef path) { return path.contains("TiccPass"); })) return false;
  return !option->addOccurrence(0, option->ArgStr, self.dli_fname);
}();

}  // namespace

bool times_all_foreign_calls() { return counts_work; }

bool is_warning_enabled(std::string_view name) {
  for (StringRef flag : reverse(warning_flags)) {
    bool off = flag.consume_front("no-");
    if (flag == StringRef(name) || flag == "all") return !off;
  }
  return true;
}

}  // namespace ti::pass

extern "C" [[gnu::visibility("default")]] PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "ticc", "1", ti::pass::register_passes};
}
