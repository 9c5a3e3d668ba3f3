// Makes each function count the operations that it does.
//
// The count is taken on optimised code, where an operation is close to a machine instruction, and where it
// can no longer hinder inlining or vectorisation. Each block adds its weight to a register, and most loops
// add theirs once. The register is added to a thread-local before a return, and before any call that might
// lead to MPI.
//
// A call out of the module may reach code that nobody counted. Common functions of the C library get a fixed
// weight. For the others the runtime decides, from the callee's address: a counted function has a mark before
// its first instruction. Each call site remembers the last callee that needs no clock, so the usual cost is
// one comparison.

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "calls/call_site.h"
#include "pass/llvm_versions.h"
#include "pass/loop_weights.h"
#include "pass/passes.h"
#include "pass/tail_calls.h"
#include "pass/thread_locals.h"
#include "pass/work_samples.h"

using namespace llvm;

namespace ti::pass {
namespace {

// Rough costs, in simple instructions.
constexpr uint64_t call_weight = 4;
constexpr uint64_t division_weight = 12;
constexpr uint64_t mathematics_weight = 60;
constexpr uint64_t library_weight = 30;
constexpr unsigned log2_bytes_per_operation = 2;

enum class Callee {
  instruction,  // Becomes a few instructions.
  mathematics,
  library,  // Another function of the C, C++ or Fortran library.
  counted,  // Defined here; or MPI or OpenMP, where the runtime reads the count.
  unknown,
};

bool may_sleep(const CallBase& call) {
  const Function* callee = call.getCalledFunction();
  static constexpr StringRef sleepers[] = {"sleep",
                                           "sleep_",
                                           "usleep",
                                           "nanosleep",
                                           "clock_nanosleep",
                                           "read",
                                           "pread",
                                           "pread64",
                                           "fread",
                                           "fgets",
                                           "recv",
                                           "write",
                                           "pwrite",
                                           "pwrite64",
                                           "fsync",
                                           "fdatasync",
                                           "sync",
                                           "poll",
                                           "select",
                                           "system",
                                           "wait",
                                           "waitpid",
                                           "pclose",
                                           "pthread_join",
                                           "pthread_cond_wait",
                                           "pthread_cond_timedwait",
                                           "_ZNSt6thread4joinEv",
                                           "_FortranASleep",
                                           "thrd_sleep"};
  return callee != nullptr && is_contained(sleepers, callee->getName());
}

// By name, since older LLVMs lack some.
Callee classify_intrinsic(Intrinsic::ID id) {
  static constexpr StringRef functions[] = {"llvm.sin",  "llvm.cos",   "llvm.tan", "llvm.pow",  "llvm.exp",
                                            "llvm.exp2", "llvm.exp10", "llvm.log", "llvm.log2", "llvm.log10"};
  return is_contained(functions, Intrinsic::getBaseName(id)) ? Callee::mathematics : Callee::instruction;
}

Callee classify(const CallBase& call, const TargetLibraryInfoImpl& libraries) {
  if (call.isInlineAsm()) return Callee::instruction;
  const auto* callee = dyn_cast<Function>(call.getCalledOperand()->stripPointerCastsAndAliases());
  if (callee == nullptr) return Callee::unknown;
  if (callee->isIntrinsic()) return classify_intrinsic(callee->getIntrinsicID());
  if (!callee->isDeclarationForLinker()) return Callee::counted;
  StringRef name = callee->getName();
  if (name.starts_with("MPI_") || name.starts_with("PMPI_") || name.starts_with("__kmpc_"))
    return Callee::counted;
  if (name.starts_with("_Fortran") || may_sleep(call)) return Callee::library;
  LibFunc known{};
  if (!libraries.getLibFunc(*callee, known)) return Callee::unknown;
  return call.getType()->isFloatingPointTy() ? Callee::mathematics : Callee::library;
}

// Where a call's site is left for the runtime. That is not the program's work.
bool is_site_variable(const Value& address) {
  const auto* call = dyn_cast<IntrinsicInst>(&address);
  if (call == nullptr || call->getIntrinsicID() != Intrinsic::threadlocal_address) return false;
  StringRef name = call->getArgOperand(0)->getName();
  return name == calls::thread_symbol || name == calls::local_site_symbol;
}

uint64_t weight_of_call(const CallBase& call, Callee callee) {
  if (const auto* intrinsic = dyn_cast<IntrinsicInst>(&call)) {
    if (intrinsic->isAssumeLikeIntrinsic() || is_site_variable(call)) return 0;
    if (intrinsic->getIntrinsicID() == Intrinsic::sqrt) return division_weight;
  }
  switch (callee) {
    case Callee::instruction: return 1;
    case Callee::mathematics:
      return call.getCalledOperand()->getName().starts_with("sqrt") ? division_weight : mathematics_weight;
    case Callee::library: return library_weight;
    default: return call_weight;
  }
}

uint64_t weight_of(const Instruction& instruction) {
  switch (instruction.getOpcode()) {
    case Instruction::PHI:
    case Instruction::Alloca:
    case Instruction::GetElementPtr:  // Folded into the access.
    case Instruction::BitCast:
    case Instruction::Trunc:
    case Instruction::ZExt:
    case Instruction::SExt:
    case Instruction::Freeze: return 0;
    case Instruction::Store:
      return is_site_variable(*cast<StoreInst>(instruction).getPointerOperand()) ? 0 : 1;
    case Instruction::FDiv:
    case Instruction::FRem: return division_weight;
    case Instruction::SDiv:
    case Instruction::UDiv:
    case Instruction::SRem:
    case Instruction::URem: return isa<Constant>(instruction.getOperand(1)) ? call_weight : division_weight;
    default: return 1;
  }
}

// The bytes that memcpy and its like go through, or null.
Value* bytes_touched(const CallBase& call) {
  if (const auto* intrinsic = dyn_cast<MemIntrinsic>(&call)) return intrinsic->getLength();
  StringRef name = call.getCalledOperand()->getName();
  bool is_sized = name == "memcpy" || name == "memmove" || name == "memset" || name == "__memcpy_chk" ||
                  name == "__memmove_chk" || name == "__memset_chk";
  return is_sized && call.arg_size() >= 3 && call.getArgOperand(2)->getType()->isIntegerTy()
             ? call.getArgOperand(2)
             : nullptr;
}

class Counter {
 public:
  Counter(Function& function, const TargetLibraryInfoImpl& libraries, CodeLines& lines, bool times_all)
      : function_(function),
        module_(*function.getParent()),
        libraries_(libraries),
        lines_(lines),
        times_all_(times_all),
        builder_(&*function.getEntryBlock().getFirstInsertionPt()),
        pending_(builder_.CreateAlloca(builder_.getInt64Ty(), nullptr, "ticc.work")) {}

  void run() {
    Instruction* start = builder_.CreateStore(builder_.getInt64(0), pending_);
    for (BasicBlock& block : function_)
      count_block(block,
                  block.isEntryBlock() ? std::next(start->getIterator()) : block.getFirstInsertionPt());
    for (auto [block, weight] : lift_out_of_loops(function_, plain_blocks_, libraries_)) {
      builder_.SetInsertPoint(block->getTerminator());
      add(weight);
    }
    sample_work(function_, *pending_, flushes_, lines_);
    for (CallBase* call : unknown_calls_) time_if_foreign(*call);
    DominatorTree dominators(function_);
    PromoteMemToReg({pending_}, dominators);
    fold_constant_sums();
    function_.removeFnAttr(Attribute::Memory);
    function_.removeFnAttr(Attribute::Speculatable);
    if (!function_.hasPrefixData()) mark();
  }

 private:
  // Two words keep the function aligned.
  void mark() {
    uint64_t words[] = {0, calls::counted_mark};
    function_.setPrefixData(ConstantDataArray::get(module_.getContext(), words));
  }

  void add(Value* operations) {
    Value* sum = builder_.CreateAdd(builder_.CreateLoad(builder_.getInt64Ty(), pending_), operations);
    builder_.CreateStore(sum, pending_);
    sums_.push_back(cast<Instruction>(sum));
  }

  void flush() {
    Type* type = builder_.getInt64Ty();
    Value* total = thread_local_in(builder_, calls::work_symbol, type);
    flushes_.push_back(builder_.CreateStore(
        builder_.CreateAdd(builder_.CreateLoad(type, total), builder_.CreateLoad(type, pending_)), total));
    builder_.CreateStore(builder_.getInt64(0), pending_);
  }

  // Adds the weight of each stretch of the block just before the stretch ends, or leaves it to plain_blocks_.
  void count_block(BasicBlock& block, BasicBlock::iterator first) {
    uint64_t weight = 0;
    bool has_flushed = false;
    for (Instruction& instruction : make_range(first, block.end())) {
      builder_.SetInsertPoint(&instruction);
      auto* call = dyn_cast<CallBase>(&instruction);
      bool flushes = isa<ReturnInst, ResumeInst>(instruction);
      if (call != nullptr)
        flushes = visit_call(*call, weight);
      else
        weight += weight_of(instruction);
      if (!flushes && !instruction.isTerminator()) continue;
      has_flushed |= flushes;
      if (has_flushed)
        add(builder_.getInt64(std::exchange(weight, 0)));
      else
        plain_blocks_[&block] = weight;
      if (flushes) flush();
      if (flushes && is_tail_call(call)) return;
    }
  }

  // True if the count must be up to date before the call.
  bool visit_call(CallBase& call, uint64_t& weight) {
    Callee callee = classify(call, libraries_);
    weight += weight_of_call(call, callee);
    if (Value* bytes = bytes_touched(call))
      add(builder_.CreateLShr(builder_.CreateZExtOrTrunc(bytes, builder_.getInt64Ty()),
                              log2_bytes_per_operation));
    if (may_sleep(call))
      builder_.CreateStore(builder_.getInt8(1),
                           thread_local_in(builder_, calls::may_sleep_symbol, builder_.getInt8Ty()));
    if (callee == Callee::unknown && !call.isMustTailCall() && !call.doesNotReturn())
      unknown_calls_.push_back(&call);
    if (callee != Callee::counted && callee != Callee::unknown) return call.isMustTailCall();
    call.removeFnAttr(Attribute::Memory);
    return true;
  }

  void time_if_foreign(CallBase& call) {
    PointerType* pointer = builder_.getPtrTy();
    Constant* cache = ConstantStruct::getAnon(
        {ConstantPointerNull::get(pointer),
         builder_.getInt32(times_all_ ? calls::CalleeCache::always_timed : 0), builder_.getInt32(0)});
    auto* known = new GlobalVariable(module_, cache->getType(), false, GlobalValue::PrivateLinkage, cache,
                                     "ticc.callee");
    Value* callee = call.getCalledOperand();
    BasicBlock* head = call.getParent();
    builder_.SetInsertPoint(&call);
    LoadInst* last = builder_.CreateLoad(pointer, known);
    last->setAtomic(AtomicOrdering::Unordered);
    Instruction* ask = SplitBlockAndInsertIfThen(builder_.CreateICmpNE(last, callee), &call, false);
    builder_.SetInsertPoint(ask);
    Value* answer = builder_.CreateCall(
        module_.getOrInsertFunction(calls::enter_symbol, builder_.getInt8Ty(), pointer, pointer),
        {callee, known});

    builder_.SetInsertPoint(&call);
    PHINode* timed = builder_.CreatePHI(builder_.getInt8Ty(), 2);
    timed->addIncoming(builder_.getInt8(0), head);
    timed->addIncoming(answer, ask->getParent());

    if (is_tail_call(&call)) jump_if(builder_.CreateIsNull(timed), call);
    Instruction* after = call.getNextNode();
    if (auto* invoke = dyn_cast<InvokeInst>(&call))
      after = &*SplitBlockPredecessors(invoke->getNormalDest(), invoke->getParent(), ".ticc")
                    ->getFirstInsertionPt();
    builder_.SetInsertPoint(after);
    builder_.SetInsertPoint(SplitBlockAndInsertIfThen(builder_.CreateIsNotNull(timed), after, false));
    builder_.CreateCall(module_.getOrInsertFunction(calls::leave_symbol, builder_.getVoidTy(), pointer),
                        callee);
  }

  // No optimiser follows, and after a flush the sums start from a known zero.
  void fold_constant_sums() {
    for (Instruction* sum : sums_) {
      auto* left = dyn_cast<ConstantInt>(sum->getOperand(0));
      auto* right = dyn_cast<ConstantInt>(sum->getOperand(1));
      if (left == nullptr || right == nullptr) continue;
      sum->replaceAllUsesWith(builder_.getInt64(left->getZExtValue() + right->getZExtValue()));
      sum->eraseFromParent();
    }
  }

  Function& function_;
  Module& module_;
  const TargetLibraryInfoImpl& libraries_;
  CodeLines& lines_;
  bool times_all_;
  IRBuilder<> builder_;
  AllocaInst* pending_;                  // The operations since the last flush.
  BlockWeights<uint64_t> plain_blocks_;  // Those with no flush, whose weights may move.
  SmallVector<CallBase*> unknown_calls_;
  SmallVector<Instruction*> sums_;
  SmallVector<StoreInst*> flushes_;
};

}  // namespace

bool count_work(Module& module) {
  TargetLibraryInfoImpl libraries{Triple(module.getTargetTriple())};
  CodeLines lines(module);
  for (Function& function : module)
    if (can_use_thread_locals(function)) Counter(function, libraries, lines, times_all_foreign_calls()).run();
  return true;
}

}  // namespace ti::pass
