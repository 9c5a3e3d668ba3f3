#pragma once

#include <llvm/IR/Instructions.h>

#include "pass/code_lines.h"

namespace ti::pass {

// Makes a counted function tell the runtime, now and then, which of its loops does the work. `pending` holds
// the operations that `flushes` have yet to store in the thread's count. Splits blocks.
void sample_work(llvm::Function& function, llvm::AllocaInst& pending,
                 llvm::ArrayRef<llvm::StoreInst*> flushes, CodeLines& lines);

}  // namespace ti::pass
