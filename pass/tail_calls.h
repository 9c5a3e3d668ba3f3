// A chain of jumps must not become one of calls, which could overflow the program's stack.
#pragma once

#include <llvm/IR/Instructions.h>

namespace ti::pass {

// The function returns right after it, so it will be a jump.
bool is_tail_call(const llvm::CallBase* call);

// Where `condition` holds, a copy of the tail call runs in its place. So code may follow the original.
void jump_if(llvm::Value* condition, llvm::CallBase& call);

}  // namespace ti::pass
