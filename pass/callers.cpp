// Lets the runtime see the callers of an MPI call, with no debug information and no unwinding.
//
// Each call that may lead to MPI puts its line on a thread-local stack for as long as it lasts. That is done
// after optimisation, which it therefore does not hinder; the line names the functions that were inlined
// around it. A function reads the depth once, and sets it anew around each call, so the stack is right again
// after an exception or a longjmp. Recursion within a file adds nothing to it.

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/TargetParser/Triple.h>

#include "pass/code_lines.h"
#include "pass/passes.h"
#include "pass/tail_calls.h"
#include "pass/thread_locals.h"

using namespace llvm;

namespace ti::pass {
namespace {

using calls::CallStack;

const Function* callee_of(const CallBase& call) {
  return dyn_cast<Function>(call.getCalledOperand()->stripPointerCastsAndAliases());
}

// Which calls may lead to MPI: all that leave the module for unknown code, and those that lead to one of
// them.
class WaysToMpi {
 public:
  explicit WaysToMpi(Module& module) {
    TargetLibraryInfoImpl libraries{Triple(module.getTargetTriple())};
    for (const Function& function : module)
      if (function.isDeclaration() && !is_library(function, libraries)) leading_.insert(&function);
    // Callees come first. The graph's root does not reach a function that nothing calls, nor need it.
    CallGraph graph(module);
    for (auto cycle = scc_begin(&graph); !cycle.isAtEnd(); ++cycle) {
      SmallVector<Function*> functions;
      for (const CallGraphNode* node : *cycle)
        if (Function* function = node->getFunction(); function != nullptr && !function->isDeclaration())
          functions.push_back(function);
      for (const Function* function : functions) cycles_[function] = functions[0];
      if (any_of(functions, [&](Function* function) { return !calls_in(*function).empty(); }))
        leading_.insert(functions.begin(), functions.end());
    }
  }

  SmallVector<CallBase*> calls_in(Function& function) const {
    SmallVector<CallBase*> found;
    for (Instruction& instruction : instructions(function)) {
      auto* call = dyn_cast<CallBase>(&instruction);
      if (call == nullptr || call->isInlineAsm() || call->doesNotReturn() || call->onlyReadsMemory())
        continue;
      if (callee_of(*call) == nullptr || leading_.contains(callee_of(*call))) found.push_back(call);
    }
    return found;
  }

  bool is_recursive(const CallBase& call) const {
    const Function* cycle = cycles_.lookup(callee_of(call));
    return cycle != nullptr && cycle == cycles_.lookup(call.getFunction());
  }

 private:
  static bool is_library(const Function& function, const TargetLibraryInfoImpl& libraries) {
    static constexpr StringRef prefixes[] = {"llvm.",  "_ZNSt",    "_ZNKSt", "_ZSt",    "_ZNSo",  "_ZNSi",
                                             "__cxa_", "_Fortran", "omp_",   "__kmpc_", "__ticc_"};
    StringRef name = function.getName();
    if (name == "__kmpc_fork_call") return false;
    LibFunc known{};
    return any_of(prefixes, [&](StringRef prefix) { return name.starts_with(prefix); }) ||
           function.hasFnAttribute(Attribute::ReturnsTwice) || libraries.getLibFunc(function, known) ||
           classify_mpi_function(function) == MpiFunction::local;
  }

  DenseSet<const Function*> leading_;
  DenseMap<const Function*, const Function*> cycles_;  // One function stands for all that call each other.
};

class CallerTracker {
 public:
  CallerTracker(Function& function, CodeLines& lines)
      : function_(function), lines_(lines), builder_(&*function.getEntryBlock().getFirstInsertionPt()) {}

  void track(CallBase& call) {
    if (call.isMustTailCall()) return;
    const DILocation* location = call.getDebugLoc().get();
    if (const Function* callee = callee_of(call);
        callee != nullptr && classify_mpi_function(*callee) == MpiFunction::recorded) {
      // Its own line is its site.
      location = location != nullptr ? location->getInlinedAt() : nullptr;
      if (location == nullptr) return;
    }
    read_depth();
    builder_.SetInsertPoint(&call);
    Value* capacity = builder_.getInt64(CallStack::capacity);
    if (is_tail_call(&call)) jump_if(builder_.CreateICmpUGE(depth_, capacity), call);
    builder_.SetInsertPoint(&call);
    Value* top = stack();
    if (follows_last_call(call)) {
      last_restore_->eraseFromParent();
    } else {
      Value* deeper = builder_.CreateAdd(depth_, builder_.getInt64(1));
      builder_.CreateStore(deeper, top);
      word_ =
          builder_.CreateBinaryIntrinsic(Intrinsic::umin, deeper, builder_.getInt64(CallStack::capacity + 1));
    }
    builder_.CreateStore(lines_.line(location, function_),
                         builder_.CreateGEP(builder_.getPtrTy(), top, word_));
    auto* invoke = dyn_cast<InvokeInst>(&call);
    StoreInst* restore = restore_depth(invoke != nullptr ? &*invoke->getNormalDest()->getFirstInsertionPt()
                                                         : call.getNextNode());
    last_restore_ = invoke == nullptr ? restore : nullptr;
  }

  // Where control arrives from deeper calls that have not returned.
  void restore_after_jumps() {
    SmallVector<Instruction*> arrivals;
    for (Instruction& instruction : instructions(function_)) {
      auto* call = dyn_cast<CallInst>(&instruction);
      if (isa<LandingPadInst>(instruction) || (call != nullptr && call->canReturnTwice()))
        arrivals.push_back(instruction.getNextNode());
    }
    for (Instruction* arrival : arrivals) restore_depth(arrival);
  }

 private:
  Value* stack() { return thread_local_in(builder_, calls::call_stack_symbol, stack_type()); }
  Type* stack_type() { return ArrayType::get(builder_.getInt64Ty(), sizeof(CallStack) / sizeof(uint64_t)); }

  // Nothing has read the stack since, so it can stay as deep.
  bool follows_last_call(CallBase& call) const {
    if (last_restore_ == nullptr || last_restore_->getParent() != call.getParent()) return false;
    return none_of(
        make_range(last_restore_->getIterator(), call.getIterator()),
        [](const Instruction& between) { return isa<CallBase>(between) && !isa<IntrinsicInst>(between); });
  }

  void read_depth() {
    if (depth_ != nullptr) return;
    builder_.SetInsertPoint(&*function_.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    depth_ = builder_.CreateLoad(builder_.getInt64Ty(), stack(), "ticc.depth");
  }

  StoreInst* restore_depth(Instruction* before) {
    read_depth();
    builder_.SetInsertPoint(before);
    return builder_.CreateStore(depth_, stack());
  }

  Function& function_;
  CodeLines& lines_;
  IRBuilder<> builder_;
  Value* depth_ = nullptr;
  Value* word_ = nullptr;  // Of the stack, where the last call put its line.
  StoreInst* last_restore_ = nullptr;
};

}  // namespace

bool keep_callers_apart(Module& module) {
  WaysToMpi ways(module);
  for (Function& function : module)
    for (CallBase* call : ways.calls_in(function)) call->addFnAttr(Attribute::NoMerge);
  return true;
}

bool track_callers(Module& module) {
  WaysToMpi ways(module);
  CodeLines lines(module);
  for (Function& function : module) {
    if (!can_use_thread_locals(function)) continue;
    SmallVector<CallBase*> calls = ways.calls_in(function);
    if (calls.empty()) continue;
    CallerTracker tracker(function, lines);
    for (CallBase* call : calls)
      if (!ways.is_recursive(*call)) tracker.track(*call);
    tracker.restore_after_jumps();
  }
  return true;
}

}  // namespace ti::pass
