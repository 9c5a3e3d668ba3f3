// An addition in each turn of a short loop costs up to a quarter of its time. So the blocks that run once in
// each turn are counted together: ahead of the loop, if the number of turns is known there.
#include "pass/loop_weights.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "pass/llvm_versions.h"

using namespace llvm;

namespace ti::pass {
namespace {

bool divides_slowly(const SCEV* part) {
  const auto* quotient = dyn_cast<SCEVUDivExpr>(part);
  if (quotient == nullptr) return false;
  const auto* divisor = dyn_cast<SCEVConstant>(quotient->getRHS());
  return divisor == nullptr || !divisor->getAPInt().isPowerOf2();
}

class Lifter {
 public:
  Lifter(Function& function, const TargetLibraryInfoImpl& libraries)
      : function_(function),
        type_(Type::getInt64Ty(function.getContext())),
        library_(libraries, &function),
        assumptions_(function),
        dominators_(function),
        loops_(dominators_),
        evolution_(function, library_, assumptions_, dominators_, loops_),
        expander_(expander_for(evolution_, "ticc.turns")) {}

  BlockWeights<Value*> lift(const BlockWeights<uint64_t>& weights) {
    for (auto [block, weight] : weights) sums_[block] = evolution_.getConstant(type_, weight);
    // In a cycle that is no loop, a block can run twice in one turn of the loop around it.
    ReversePostOrderTraversal<Function*> order(&function_);
    SmallVector<Loop*, 4> chosen;
    if (!containsIrreducibleCFG<BasicBlock*>(order, loops_)) chosen = loops_.getLoopsInPreorder();
    erase_if(chosen, [&](const Loop* loop) {
      return loop->getLoopLatch() == nullptr || loop->getExitingBlock() != loop->getLoopLatch() ||
             !all_of(loop->blocks(), [&](BasicBlock* block) { return weights.count(block) != 0; });
    });
    for (Loop* loop : chosen)
      if (loop->getLoopPreheader() == nullptr)
        InsertPreheaderForLoop(loop, &dominators_, &loops_, nullptr, false);
    for (const Loop* loop : reverse(chosen)) lift(*loop);

    BlockWeights<Value*> values;
    for (auto [block, sum] : sums_)
      if (!sum->isZero()) values[block] = expander_.expandCodeFor(sum, type_, block->getTerminator());
    return values;
  }

 private:
  const SCEV*& sum_of(BasicBlock* block) {
    return sums_.insert({block, evolution_.getZero(type_)}).first->second;
  }

  // Null unless it is cheap to work out before the loop.
  const SCEV* turns_of(const Loop& loop) {
    const SCEV* repeats = evolution_.getBackedgeTakenCount(&loop);
    if (loop.getLoopPreheader() == nullptr || isa<SCEVCouldNotCompute>(repeats) ||
        SCEVExprContains(repeats, divides_slowly) ||
        !expander_.isSafeToExpandAt(repeats, loop.getLoopPreheader()->getTerminator()))
      return nullptr;
    return evolution_.getAddExpr(evolution_.getTruncateOrZeroExtend(repeats, type_),
                                 evolution_.getOne(type_));
  }

  void lift(const Loop& loop) {
    const SCEV* each_turn = evolution_.getZero(type_);
    for (BasicBlock* block : loop.blocks())
      if (loops_.getLoopFor(block) == &loop && dominators_.dominates(block, loop.getLoopLatch()) &&
          evolution_.isAvailableAtLoopEntry(sum_of(block), &loop))
        each_turn = evolution_.getAddExpr(each_turn, std::exchange(sum_of(block), evolution_.getZero(type_)));
    const SCEV* turns = turns_of(loop);
    const SCEV*& sum = sum_of(turns != nullptr ? loop.getLoopPreheader() : loop.getLoopLatch());
    sum = evolution_.getAddExpr(sum, turns != nullptr ? evolution_.getMulExpr(each_turn, turns) : each_turn);
  }

  Function& function_;
  IntegerType* type_;
  TargetLibraryInfo library_;
  AssumptionCache assumptions_;
  DominatorTree dominators_;
  LoopInfo loops_;
  ScalarEvolution evolution_;
  SCEVExpander expander_;
  BlockWeights<const SCEV*> sums_;
};

}  // namespace

BlockWeights<Value*> lift_out_of_loops(Function& function, const BlockWeights<uint64_t>& weights,
                                       const TargetLibraryInfoImpl& libraries) {
  return Lifter(function, libraries).lift(weights);
}

}  // namespace ti::pass
