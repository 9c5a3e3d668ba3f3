// Gives each MPI call a static record of its file, line and function.
//
// The record's address is stored in a thread-local just before the call. The call itself stays as it is, so
// every way to interpose on MPI works as it does without the pass.

#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Path.h>

#include "calls/call_site.h"
#include "calls/calls.h"
#include "pass/passes.h"
#include "pass/thread_locals.h"

using namespace llvm;

namespace ti::pass {
namespace {

using calls::CallInfo;

// mpi_send_ is MPI_Send.
const CallInfo* find_fortran_call(StringRef name) {
  if (!name.starts_with("mpi_") || !name.consume_back("_")) return nullptr;
  for (const CallInfo& call : calls::recorded_calls)
    if (name.equals_insensitive(call.name)) return &call;
  return nullptr;
}

const CallInfo* find_call(const Function& function) {
  if (function.hasLocalLinkage()) return nullptr;
  StringRef name = function.getName();
  return name.starts_with("MPI_") ? calls::find_call(name) : find_fortran_call(name);
}

// "solver::Grid::exchange", with no parameters.
std::string readable_name(const Function& function) {
  std::string name = function.getName().str();
  if (name == "_QQmain") return "main";
  if (StringRef(name).starts_with("_Q")) return name.substr(name.rfind('P') + 1);  // flang: _QMgridPexchange
  ItaniumPartialDemangler demangler;
  if (!demangler.partialDemangle(name.c_str())) {
    if (char* text = demangler.getFunctionName(nullptr, nullptr)) {
      name = text;
      std::free(text);
    }
  }
  return name;
}

// The path as the user gave it. Clang moves the part that it shares with the working folder aside.
std::string path_of(const DILocation& location) {
  const DICompileUnit* unit = location.getScope()->getSubprogram()->getUnit();
  StringRef file = location.getFilename();
  if (sys::path::is_absolute(file) || (unit != nullptr && location.getDirectory() == unit->getDirectory()))
    return file.str();
  SmallString<128> path(location.getDirectory());
  sys::path::append(path, file);
  return path.str().str();
}

class Rewriter {
 public:
  explicit Rewriter(Module& module)
      : module_(module), pointer_(PointerType::getUnqual(module.getContext())) {}

  void rewrite_uses(Function& function, const CallInfo& info) {
    SmallVector<CallBase*> direct;
    for (Use& use : function.uses())
      if (auto* call = dyn_cast<CallBase>(use.getUser()); call != nullptr && call->isCallee(&use))
        direct.push_back(call);
    if (function.hasAddressTaken()) hand_over_indirect(function, info);
    for (CallBase* call : direct) hand_over(*call, make_site(*call, info));
  }

  bool lacks_lines() const { return lacks_lines_; }

 private:
  Constant* string(StringRef text) {
    Constant*& known = strings_[text];
    if (known == nullptr)
      known = IRBuilder<>(module_.getContext()).CreateGlobalString(text, "ticc.text", 0, &module_);
    return known;
  }

  Constant* make_site(const CallBase& call, const CallInfo& info) {
    const DILocation* location = call.getDebugLoc().get();
    lacks_lines_ |= location == nullptr;
    Type* number = Type::getInt32Ty(module_.getContext());
    Constant* fields = ConstantStruct::getAnon(
        {string(info.name), string(location != nullptr ? path_of(*location) : module_.getSourceFileName()),
         string(readable_name(*call.getFunction())),
         ConstantInt::get(number, location != nullptr ? location->getLine() : 0),
         ConstantInt::get(number, 0)});
    return new GlobalVariable(module_, fields->getType(), false, GlobalValue::PrivateLinkage, fields,
                              "ticc.site");
  }

  void hand_over(CallBase& call, Value* site) {
    IRBuilder<> builder(&call);
    builder.CreateStore(site, thread_local_in(builder, calls::thread_symbol, pointer_));
  }

  // A call through a pointer gets the site when the pointer turns out to be `function`.
  void hand_over_indirect(Function& function, const CallInfo& info) {
    for (Function& caller : module_) {
      for (Instruction& instruction : instructions(caller)) {
        auto* call = dyn_cast<CallBase>(&instruction);
        if (call == nullptr || !call->isIndirectCall() ||
            call->getFunctionType() != function.getFunctionType())
          continue;
        IRBuilder<> builder(call);
        Value* so_far =
            builder.CreateLoad(pointer_, thread_local_in(builder, calls::thread_symbol, pointer_));
        hand_over(*call, builder.CreateSelect(builder.CreateICmpEQ(call->getCalledOperand(), &function),
                                              make_site(*call, info), so_far));
      }
    }
  }

  Module& module_;
  PointerType* pointer_;
  StringMap<Constant*> strings_;
  bool lacks_lines_ = false;
};

}  // namespace

bool rewrite_call_sites(Module& module) {
  SmallVector<std::pair<Function*, const CallInfo*>> functions;
  for (Function& function : module)
    if (const CallInfo* info = find_call(function)) functions.emplace_back(&function, info);

  Rewriter rewriter(module);
  for (auto [function, info] : functions) rewriter.rewrite_uses(*function, *info);
  // Not a warning, which -Werror would make fatal.
  if (rewriter.lacks_lines() && module.getNamedMetadata("llvm.dbg.cu") == nullptr)
    errs() << "ticc: note: the MPI calls in " << module.getSourceFileName()
           << " have no line numbers; compile with ticc, or add -g or -Rpass=ticc-none\n";
  return !functions.empty();
}

}  // namespace ti::pass
