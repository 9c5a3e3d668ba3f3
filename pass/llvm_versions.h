// All that differs between LLVM 16 and 22.
#pragma once

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

namespace ti::pass {

// It leaves loops out of closed form.
inline llvm::SCEVExpander expander_for(llvm::ScalarEvolution& evolution, const char* name) {
#if LLVM_VERSION_MAJOR >= 22
  return llvm::SCEVExpander(evolution, name, false);
#else
  return llvm::SCEVExpander(evolution, evolution.getDataLayout(), name, false);
#endif
}

inline const llvm::Instruction* next_real_instruction(const llvm::Instruction& instruction) {
#if LLVM_VERSION_MAJOR >= 21
  return instruction.getNextNode();
#else
  return instruction.getNextNonDebugInstruction();
#endif
}

// Removes what it says of the source's variables, and the instruction itself if that is all it does.
inline void drop_variables(llvm::Instruction& instruction) {
#if LLVM_VERSION_MAJOR >= 19
  instruction.dropDbgRecords();
#endif
  if (llvm::isa<llvm::DbgInfoIntrinsic>(instruction)) instruction.eraseFromParent();
}

// The source's variable that fills this memory, or null. Assignments are marked when optimising.
inline const llvm::DILocalVariable* variable_in(llvm::AllocaInst* memory) {
  const llvm::DILocalVariable* variable = nullptr;
  auto search = [&](const auto& marks) {
    for (const auto* mark : marks)
      if (variable == nullptr && mark->getExpression()->getNumElements() == 0) variable = mark->getVariable();
  };
#if LLVM_VERSION_MAJOR >= 19
  search(llvm::at::getDVRAssignmentMarkers(memory));
  search(llvm::findDVRDeclares(memory));
#else
  search(llvm::at::getAssignmentMarkers(memory));
  llvm::SmallVector<llvm::DbgVariableIntrinsic*> marks;
  llvm::findDbgUsers(marks, memory);
  llvm::erase_if(marks, [](const auto* mark) { return !llvm::isa<llvm::DbgDeclareInst>(mark); });
  search(marks);
#endif
  return variable;
}

}  // namespace ti::pass
