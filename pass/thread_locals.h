#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace ti::pass {

// The address of one of the thread-locals in calls/call_site.h.
inline llvm::Value* thread_local_in(llvm::IRBuilder<>& builder, llvm::StringRef name, llvm::Type* type) {
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  auto* variable = llvm::cast<llvm::GlobalVariable>(module.getOrInsertGlobal(name, type));
  variable->setThreadLocalMode(llvm::GlobalValue::InitialExecTLSModel);
  return builder.CreateThreadLocalAddress(variable);
}

}  // namespace ti::pass
