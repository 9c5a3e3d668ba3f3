// Gives each MPI call a static record of its file, line and function.
//
// A C call becomes a call to the runtime's entry of the same name, with the record as a last argument. Some
// calls cannot be redirected: a Fortran binding, a variadic function, a function pointer, or a function that
// this module defines or declares in its own way. Those stay, and the record is handed over just before.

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
    for (CallBase* call : direct) {
      if (can_redirect(*call, function, info))
        redirect(*call, info);
      else
        hand_over(*call, make_site(*call, info));
    }
  }

  bool changed() const { return !strings_.empty(); }
  bool lacks_lines() const { return lacks_lines_; }

 private:
  static bool can_redirect(const CallBase& call, const Function& callee, const CallInfo& info) {
    return callee.getName() == info.name && callee.isDeclaration() && !callee.hasExternalWeakLinkage() &&
           !call.getFunctionType()->isVarArg() && call.arg_size() == info.parameters &&
           call.getType()->isIntegerTy(32) && !call.isMustTailCall();
  }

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

  void redirect(CallBase& call, const CallInfo& info) {
    SmallVector<Type*> types(call.getFunctionType()->params());
    types.push_back(pointer_);
    FunctionCallee entry = module_.getOrInsertFunction(std::string(calls::entry_prefix) + info.name,
                                                       FunctionType::get(call.getType(), types, false));
    SmallVector<Value*> arguments(call.args());
    arguments.push_back(make_site(call, info));

    IRBuilder<> builder(&call);
    CallBase* redirected = nullptr;
    if (auto* invoke = dyn_cast<InvokeInst>(&call))
      redirected = builder.CreateInvoke(entry, invoke->getNormalDest(), invoke->getUnwindDest(), arguments);
    else
      redirected = builder.CreateCall(entry, arguments);
    redirected->setAttributes(call.getAttributes());
    redirected->takeName(&call);
    call.replaceAllUsesWith(redirected);
    call.eraseFromParent();
  }

  void hand_over(CallBase& call, Value* site) {
    IRBuilder<> builder(&call);
    builder
        .CreateCall(module_.getOrInsertFunction(calls::hand_over_symbol, builder.getVoidTy(), pointer_), site)
        ->setDoesNotThrow();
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
        hand_over(*call, builder.CreateSelect(builder.CreateICmpEQ(call->getCalledOperand(), &function),
                                              make_site(*call, info), ConstantPointerNull::get(pointer_)));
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
  for (auto [function, info] : functions) {
    rewriter.rewrite_uses(*function, *info);
    if (function->isDeclaration() && function->use_empty()) function->eraseFromParent();
  }
  // Not a warning, which -Werror would make fatal.
  if (rewriter.lacks_lines() && module.getNamedMetadata("llvm.dbg.cu") == nullptr)
    errs() << "ticc: note: the MPI calls in " << module.getSourceFileName()
           << " have no line numbers; compile with ticc, or add -g or -Rpass=ticc-none\n";
  return !functions.empty();
}

}  // namespace ti::pass
