#include "pass/tail_calls.h"

#include <llvm/IR/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "pass/llvm_versions.h"
#include "pass/passes.h"

using namespace llvm;

namespace ti::pass {
namespace {

// `block` goes on to `end`, whose own block has nothing else but phis.
bool ends_in_tail_call(BasicBlock& block, ReturnInst& end) {
  auto* branch = dyn_cast<BranchInst>(block.getTerminator());
  if (branch == nullptr || branch->isConditional()) return false;
  const Value* result = end.getReturnValue();
  if (result != nullptr) result = result->DoPHITranslation(end.getParent(), &block);
  return any_of(block, [&](const Instruction& instruction) {
    const auto* call = dyn_cast<CallInst>(&instruction);
    return call != nullptr && call->isTailCall() && !isa<IntrinsicInst>(call) &&
           next_real_instruction(*call) == branch && (result == nullptr || result == call);
  });
}

}  // namespace

bool is_tail_call(const CallBase* call) {
  if (call == nullptr || !call->isTailCall()) return false;
  const auto* end = dyn_cast<ReturnInst>(next_real_instruction(*call));
  return end != nullptr && (end->getReturnValue() == nullptr || end->getReturnValue() == call);
}

void jump_if(Value* condition, CallBase& call) {
  Instruction* nowhere = SplitBlockAndInsertIfThen(condition, &call, true);
  IRBuilder<> builder(nowhere);
  Instruction* copy = builder.Insert(call.clone());
  copy->setDebugLoc(call.getDebugLoc());
  call.getFunction()->getReturnType()->isVoidTy() ? builder.CreateRetVoid() : builder.CreateRet(copy);
  nowhere->eraseFromParent();
}

// The optimiser merges a function's returns, and only the code generator parts them again.
bool expose_tail_calls(Module& module) {
  for (Function& function : module) {
    for (BasicBlock& last : make_early_inc_range(function)) {
      auto* end = dyn_cast<ReturnInst>(last.getTerminator());
      if (end == nullptr || last.isEntryBlock() || &*last.getFirstNonPHIOrDbg() != end) continue;
      for (BasicBlock* block : to_vector(predecessors(&last)))
        if (ends_in_tail_call(*block, *end)) FoldReturnIntoUncondBranch(end, &last, block);
      if (pred_empty(&last) && !last.hasAddressTaken()) DeleteDeadBlock(&last);
    }
  }
  return true;
}

}  // namespace ti::pass
