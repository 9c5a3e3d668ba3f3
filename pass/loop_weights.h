#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Function.h>

namespace ti::pass {

template <class Weight>
using BlockWeights = llvm::MapVector<llvm::BasicBlock*, Weight>;

// Returns what to add at the ends of fewer or rarer blocks, for the same sum as `weights`. A loop is left as
// it is unless `weights` has all its blocks. May insert blocks and instructions.
BlockWeights<llvm::Value*> lift_out_of_loops(llvm::Function& function, const BlockWeights<uint64_t>& weights,
                                             const llvm::TargetLibraryInfoImpl& libraries);

}  // namespace ti::pass
