// The calls of MPI's C functions that a module can make, with what is known of their arguments.
#pragma once

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "calls/calls.h"
#include "pass/warnings/known_values.h"

namespace ti::pass {

inline const calls::CallInfo* info_of(const llvm::Function& function) {
  using calls::Role;
  // These have no row of their own, and are where a null communicator usually shows first.
  static constexpr calls::CallInfo queries[] = {
      {"MPI_Comm_rank", calls::Meaning::local_work, {Role::comm, Role::_}},
      {"MPI_Comm_size", calls::Meaning::local_work, {Role::comm, Role::_}}};
  if (!function.isDeclaration() || !function.getName().starts_with("MPI_")) return nullptr;
  for (const calls::CallInfo& query : queries)
    if (function.getName() == query.name) return &query;
  return calls::find_call(function.getName());
}

// In the order of the source, and without those in dead code.
inline void for_each_mpi_call(
    llvm::Module& module,
    llvm::function_ref<void(llvm::CallBase&, const calls::CallInfo&, KnownValues&)> visit) {
  using namespace llvm;
  DenseMap<const Function*, const calls::CallInfo*> callees;
  SmallPtrSet<const Function*, 8> callers;
  for (Function& function : module) {
    const calls::CallInfo* info = info_of(function);
    if (info == nullptr) continue;
    callees[&function] = info;
    for (User* user : function.users())
      if (auto* call = dyn_cast<CallBase>(user)) callers.insert(call->getFunction());
  }
  for (Function& function : module) {
    if (!callers.contains(&function)) continue;
    KnownValues known(function);
    for (Instruction& instruction : instructions(function)) {
      auto* call = dyn_cast<CallBase>(&instruction);
      const calls::CallInfo* info = call != nullptr ? callees.lookup(call->getCalledFunction()) : nullptr;
      if (info != nullptr && call->arg_size() == info->parameters && known.may_run(*call))
        visit(*call, *info, known);
    }
  }
}

}  // namespace ti::pass
