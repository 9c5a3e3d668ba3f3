// A sample is due whenever the thread's count has grown by some tens of thousands, and all that work goes to
// the loop or function that notices. So the samples are the same in every run, and need no timer.
//
// Code looks where a block first stores the count, and after a long loop that stores none. A function with no
// loop and no call is too short to look, and its work goes to its caller.

#include "pass/work_samples.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "calls/call_site.h"
#include "pass/thread_locals.h"

using namespace llvm;

namespace ti::pass {
namespace {

constexpr uint64_t long_loop = 4096;

// Where the loop is written; or the function, for none. A library's inlined loop counts as its call.
const DILocation* start_of(const Loop* loop, const Function& function) {
  const DILocation* start = loop != nullptr ? loop->getStartLoc().get() : nullptr;
  if (loop != nullptr && (start == nullptr || start->getLine() == 0))
    return start_of(loop->getParentLoop(), function);
  if (DISubprogram* source = function.getSubprogram(); start == nullptr && source != nullptr)
    return DILocation::get(function.getContext(), source->getLine(), 0, source);
  while (start != nullptr && start->getInlinedAt() != nullptr &&
         StringRef(path_of(*start)).contains("/include/c++/"))
    start = start->getInlinedAt();
  return start;
}

void sample_if(IRBuilder<>& builder, Value* is_due, Constant* line, Value* pending) {
  MDNode* rarely = MDBuilder(builder.getContext()).createBranchWeights(1, 2000);
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(is_due, &*builder.GetInsertPoint(), false, rarely));
  FunctionCallee sample = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      calls::sample_symbol, builder.getVoidTy(), builder.getPtrTy(), builder.getInt64Ty());
  builder.CreateCall(sample, {line, pending})->setDoesNotThrow();
}

}  // namespace

void sample_work(Function& function, AllocaInst& pending, ArrayRef<StoreInst*> flushes, CodeLines& lines) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  auto ends_function = [](const StoreInst* flush) {
    return isa<ReturnInst>(flush->getNextNode()->getNextNode());
  };
  if (loops.empty() && all_of(flushes, ends_function)) return;

  // All lines are found first, since splitting blocks outdates the loops.
  auto line_of = [&](const Loop* loop) { return lines.line(start_of(loop, function), function); };
  MapVector<BasicBlock*, std::pair<StoreInst*, Constant*>> first_flushes;
  DenseSet<const Loop*> flushing = {nullptr};
  for (StoreInst* flush : flushes) {
    const Loop* loop = loops.getLoopFor(flush->getParent());
    first_flushes.insert({flush->getParent(), {flush, line_of(loop)}});
    while (flushing.insert(loop).second) loop = loop->getParentLoop();
  }
  MapVector<BasicBlock*, Constant*> exits;
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    if (flushing.contains(loop) || !flushing.contains(loop->getParentLoop())) continue;
    SmallVector<BasicBlock*> blocks;
    loop->getUniqueExitBlocks(blocks);
    for (BasicBlock* block : blocks)
      if (!block->isEHPad() && !isa<UnreachableInst>(block->getTerminator()))
        exits.insert({block, line_of(loop)});
  }

  IRBuilder<> builder(function.getContext());
  Type* count = builder.getInt64Ty();
  for (auto [block, line] : exits) {
    builder.SetInsertPoint(&*block->getFirstInsertionPt());
    Value* done = builder.CreateLoad(count, &pending);
    sample_if(builder, builder.CreateICmpUGT(done, builder.getInt64(long_loop)), line, done);
  }
  for (auto [flush, line] : make_second_range(first_flushes)) {
    builder.SetInsertPoint(flush->getNextNode());
    Value* due = builder.CreateLoad(count, thread_local_in(builder, calls::sample_due_symbol, count));
    sample_if(builder, builder.CreateICmpUGE(flush->getValueOperand(), due), line, builder.getInt64(0));
  }
}

}  // namespace ti::pass
