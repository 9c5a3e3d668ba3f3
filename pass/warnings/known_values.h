// What is certain of a function's values before any optimisation, found without changing the function. The
// warnings are then the same at every -O level.
//
// Clang keeps each variable in memory. One that is assigned once, and whose address goes nowhere, stands for
// what was assigned. Constants fold through arithmetic and branches, so code that cannot run is known too.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/DataLayout.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <optional>

namespace ti::pass {

class KnownValues {
 public:
  explicit KnownValues(llvm::Function& function) : function_(function) {}

  const llvm::DataLayout& layout() const { return function_.getParent()->getDataLayout(); }

  // A constant if it is one, or else the earliest value that is sure to be the same.
  llvm::Value* origin(llvm::Value* value, int depth = 0) {
    auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    if (instruction == nullptr || depth == max_depth) return value;
    if (llvm::Value* known = origins_.lookup(value)) return known;
    llvm::Value* found = trace_back(*instruction, depth + 1);
    return origins_[value] = found != nullptr ? found : value;
  }

  std::optional<int64_t> integer(llvm::Value* value) {
    auto* constant = llvm::dyn_cast<llvm::ConstantInt>(origin(value));
    return constant != nullptr ? constant->getValue().trySExtValue() : std::nullopt;
  }

  bool may_run(const llvm::Instruction& instruction) {
    if (live_.empty()) find_live_blocks();
    return live_.contains(instruction.getParent());
  }

  // Whenever its function runs.
  bool always_runs(const llvm::Instruction& instruction) {
    if (!post_dominators_) post_dominators_.emplace(function_);
    return post_dominators_->dominates(instruction.getParent(), &function_.getEntryBlock());
  }

 private:
  static constexpr int max_depth = 32;

  llvm::Value* trace_back(llvm::Instruction& instruction, int depth) {
    using namespace llvm;
    if (auto* load = dyn_cast<LoadInst>(&instruction))
      return load->isSimple() ? loaded(*load, depth) : nullptr;
    if (!isa<CastInst, BinaryOperator, ICmpInst, SelectInst>(instruction)) return nullptr;
    SmallVector<Constant*, 3> operands;
    for (Value* operand : instruction.operands()) {
      operands.push_back(dyn_cast<Constant>(origin(operand, depth)));
      if (operands.back() == nullptr) return nullptr;
    }
    return ConstantFoldInstOperands(&instruction, operands, layout());
  }

  llvm::Value* loaded(llvm::LoadInst& load, int depth) {
    using namespace llvm;
    if (auto* address = dyn_cast<Constant>(load.getPointerOperand()))
      return ConstantFoldLoadFromConstPtr(address, load.getType(), layout());
    auto* variable = dyn_cast<AllocaInst>(load.getPointerOperand());
    StoreInst* store = variable != nullptr ? only_store(*variable) : nullptr;
    if (store == nullptr || store->getValueOperand()->getType() != load.getType()) return nullptr;
    if (!dominators_) dominators_.emplace(function_);
    return dominators_->dominates(store, &load) ? origin(store->getValueOperand(), depth) : nullptr;
  }

  llvm::StoreInst* only_store(llvm::AllocaInst& variable) {
    using namespace llvm;
    auto [known, is_new] = stores_.try_emplace(&variable, nullptr);
    if (!is_new) return known->second;
    StoreInst* only = nullptr;
    for (User* user : variable.users()) {
      if (isa<LoadInst, LifetimeIntrinsic>(user)) continue;
      auto* store = dyn_cast<StoreInst>(user);
      if (store == nullptr || only != nullptr || store->getValueOperand() == &variable) return nullptr;
      only = store;
    }
    return known->second = only;
  }

  // Null unless a constant decides.
  llvm::BasicBlock* only_successor(llvm::Instruction& jump) {
    using namespace llvm;
    if (auto* branch = dyn_cast<BranchInst>(&jump); branch != nullptr && branch->isConditional()) {
      if (auto condition = integer(branch->getCondition()))
        return branch->getSuccessor(*condition != 0 ? 0 : 1);
    } else if (auto* choice = dyn_cast<SwitchInst>(&jump)) {
      if (auto* value = dyn_cast<ConstantInt>(origin(choice->getCondition())))
        return choice->findCaseValue(value)->getCaseSuccessor();
    }
    return nullptr;
  }

  void find_live_blocks() {
    llvm::SmallVector<llvm::BasicBlock*> pending = {&function_.getEntryBlock()};
    while (!pending.empty()) {
      llvm::BasicBlock* block = pending.pop_back_val();
      if (!live_.insert(block).second) continue;
      if (llvm::BasicBlock* next = only_successor(*block->getTerminator()))
        pending.push_back(next);
      else
        llvm::append_range(pending, llvm::successors(block));
    }
  }

  llvm::Function& function_;
  std::optional<llvm::DominatorTree> dominators_;
  std::optional<llvm::PostDominatorTree> post_dominators_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> origins_;
  llvm::DenseMap<llvm::AllocaInst*, llvm::StoreInst*> stores_;
  llvm::SmallPtrSet<const llvm::BasicBlock*, 16> live_;
};

}  // namespace ti::pass
