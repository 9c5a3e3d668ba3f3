#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>

namespace ti::pass {

// Not on a GPU, nor in a symbol's resolver, which runs before they exist.
inline bool can_use_thread_locals(const llvm::Function& function) {
  llvm::Triple target(function.getParent()->getTargetTriple());
  return !function.isDeclarationForLinker() && !target.isNVPTX() && !target.isAMDGPU() &&
         !function.hasFnAttribute(llvm::Attribute::Naked) &&
         llvm::none_of(function.users(),
                       [](const llvm::User* user) { return llvm::isa<llvm::GlobalIFunc>(user); });
}

// The address of one of the thread-locals in calls/call_site.h.
inline llvm::Value* thread_local_in(llvm::IRBuilder<>& builder, llvm::StringRef name, llvm::Type* type) {
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  auto* variable = llvm::cast<llvm::GlobalVariable>(module.getOrInsertGlobal(name, type));
  variable->setThreadLocalMode(llvm::GlobalValue::InitialExecTLSModel);
  return builder.CreateThreadLocalAddress(variable);
}

}  // namespace ti::pass
