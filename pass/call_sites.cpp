// Gives each MPI call a static record of its file, line and function.
//
// The record's address is stored in a thread-local just before the call. The call itself stays as it is, so
// every way to interpose on MPI works as it does without the pass.
//
// A local call is not recorded, but MPI can abort the run in it. Its record lies in another thread-local, for
// the length of the call.

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "calls/call_site.h"
#include "calls/calls.h"
#include "pass/code_lines.h"
#include "pass/passes.h"
#include "pass/thread_locals.h"

using namespace llvm;

namespace ti::pass {
namespace {

using calls::CallInfo;

constexpr const char* local_calls[] = {
#define TI_LOCAL(name) "MPI_" #name,
#include "calls/local.def"
};

bool may_be_of_mpi(const Function& function) {
  StringRef name = function.getName();
  return !function.hasLocalLinkage() && (name.starts_with_insensitive("MPI_") || name.starts_with("MPIX_"));
}

// mpi_send_ is MPI_Send too, and Open MPI 4.1's MPIX_Bcast_init is MPI_Bcast_init.
bool is_named(StringRef name, StringRef call) {
  if (name.ends_with("_init") && name.consume_front("MPIX")) return name == call.drop_front(3);
  return name == call ||
         (name.starts_with("mpi_") && name.consume_back("_") && name.equals_insensitive(call));
}

const CallInfo* find_call(const Function& function) {
  for (const CallInfo& call : calls::recorded_calls)
    if (is_named(function.getName(), call.name)) return &call;
  return nullptr;
}

// The clocks cannot fail, and are the only ones that programs call in their inner loops.
const char* find_local_call(const Function& function) {
  if (!function.isDeclaration() || function.getReturnType()->isFloatingPointTy()) return nullptr;
  for (const char* call : local_calls)
    if (is_named(function.getName(), call)) return call;
  return nullptr;
}

SmallVector<CallBase*> direct_calls(Function& function) {
  SmallVector<CallBase*> direct;
  for (Use& use : function.uses())
    if (auto* call = dyn_cast<CallBase>(use.getUser()); call != nullptr && call->isCallee(&use))
      direct.push_back(call);
  return direct;
}

class Rewriter {
 public:
  explicit Rewriter(Module& module)
      : module_(module),
        pointer_(PointerType::getUnqual(module.getContext())),
        rooms_(find_rooms(module)),
        lines_(module) {}

  void rewrite_uses(Function& function, const CallInfo& info) {
    if (function.hasAddressTaken()) hand_over_indirect(function, info);
    for (CallBase* call : direct_calls(function)) hand_over(*call, make_site(*call, info.name));
  }

  void mark_local_uses(Function& function, StringRef name) {
    for (CallBase* call : direct_calls(function)) {
      if (call->isMustTailCall()) continue;
      IRBuilder<> builder(call);
      Value* variable = thread_local_in(builder, calls::local_site_symbol, pointer_);
      builder.CreateStore(make_site(*call, name), variable);
      auto* invoke = dyn_cast<InvokeInst>(call);
      builder.SetInsertPoint(
          invoke != nullptr
              ? SplitBlockPredecessors(invoke->getNormalDest(), call->getParent(), ".ticc")->getTerminator()
              : call->getNextNode());
      builder.CreateStore(ConstantPointerNull::get(pointer_), variable);
    }
  }

  bool lacks_lines() const { return lacks_lines_; }

 private:
  Constant* make_site(const CallBase& call, StringRef name) {
    const DILocation* location = call.getDebugLoc().get();
    lacks_lines_ |= location == nullptr;
    Type* number = Type::getInt32Ty(module_.getContext());
    auto rooms = rooms_.extract(&call);
    uint32_t has_rooms = rooms ? 1U << 31 : 0;
    SmallVector<Constant*> values = {
        lines_.text(name),
        lines_.text(location != nullptr ? path_of(*location) : module_.getSourceFileName()),
        lines_.text(readable_name(call.getFunction()->getName())),
        ConstantInt::get(number, (location != nullptr ? location->getLine() : 0) | has_rooms),
        ConstantInt::get(number, 0)};
    if (rooms)
      for (int64_t room : {rooms.mapped().send, rooms.mapped().recv})
        values.push_back(ConstantInt::getSigned(Type::getInt64Ty(module_.getContext()), room));
    Constant* fields = ConstantStruct::getAnon(values);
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
                                              make_site(*call, info.name), so_far));
      }
    }
  }

  Module& module_;
  PointerType* pointer_;
  std::map<const CallBase*, calls::Rooms> rooms_;
  CodeLines lines_;
  bool lacks_lines_ = false;
};

}  // namespace

MpiFunction classify_mpi_function(const Function& function) {
  StringRef name = function.getName();
  name.consume_front("__real_");
  if (name.starts_with_insensitive("PMPI")) name = name.drop_front();
  if (function.hasLocalLinkage() || !name.starts_with_insensitive("MPI")) return MpiFunction::none;
  if (any_of(calls::recorded_calls, [&](const CallInfo& call) { return is_named(name, call.name); }))
    return MpiFunction::recorded;
  return any_of(local_calls, [&](const char* call) { return is_named(name, call); }) ? MpiFunction::local
                                                                                     : MpiFunction::none;
}

bool rewrite_call_sites(Module& module) {
  SmallVector<Function*> functions;
  for (Function& function : module)
    if (may_be_of_mpi(function)) functions.push_back(&function);

  Rewriter rewriter(module);
  for (Function* function : functions) {
    if (const CallInfo* info = find_call(*function))
      rewriter.rewrite_uses(*function, *info);
    else if (const char* name = find_local_call(*function))
      rewriter.mark_local_uses(*function, name);
  }
  // Not a warning, which -Werror would make fatal.
  if (rewriter.lacks_lines() && module.getNamedMetadata("llvm.dbg.cu") == nullptr)
    errs() << "ticc: note: the MPI calls in " << module.getSourceFileName()
           << " have no line numbers; compile with ticc, or add -g or -Rpass=ticc-none\n";
  return !functions.empty();
}

}  // namespace ti::pass
