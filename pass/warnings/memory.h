// What the IR says of the memory behind a pointer.
#pragma once

#include <llvm/IR/Operator.h>

#include "pass/warnings/known_values.h"

namespace ti::pass {

struct Address {
  llvm::Value* base = nullptr;
  int64_t offset = 0;
};

inline Address address_of(llvm::Value* pointer, KnownValues& known) {
  using namespace llvm;
  Address address{known.origin(pointer)};
  auto constant_index = [&](Value& index, APInt& value) {
    auto* constant = dyn_cast<ConstantInt>(known.origin(&index));
    if (constant != nullptr) value = constant->getValue();
    return constant != nullptr;
  };
  while (auto* step = dyn_cast<GEPOperator>(address.base)) {
    APInt offset(known.layout().getIndexTypeSizeInBits(step->getType()), address.offset, true);
    if (!step->accumulateConstantOffset(known.layout(), offset, constant_index)) break;
    address = {known.origin(step->getPointerOperand()), offset.getSExtValue()};
  }
  return address;
}

// Clang passes a small variable into an OpenMP region as an integer of a pointer's size, whatever its type,
// and leaves it there.
inline bool holds_captured_value(const llvm::AllocaInst& local) {
  using namespace llvm;
  StringRef function = local.getFunction()->getName();
  if (!function.contains("omp_outlined") && !function.contains("omp_offloading")) return false;
  return local.getAllocatedType()->isIntegerTy() && any_of(local.users(), [](const User* user) {
           return isa<StoreInst>(user) && isa<Argument>(cast<StoreInst>(user)->getValueOperand());
         });
}

// The type of a variable, or null for other memory.
inline llvm::Type* declared_type(llvm::Value* base) {
  if (auto* local = llvm::dyn_cast<llvm::AllocaInst>(base))
    return holds_captured_value(*local) ? nullptr : local->getAllocatedType();
  auto* global = llvm::dyn_cast<llvm::GlobalVariable>(base);
  return global != nullptr ? global->getValueType() : nullptr;
}

// malloc, calloc and operator new carry their size in an attribute.
inline llvm::Attribute allocation_size_of(llvm::Value* base) {
  auto* call = llvm::dyn_cast<llvm::CallBase>(base);
  return call != nullptr ? call->getFnAttr(llvm::Attribute::AllocSize) : llvm::Attribute();
}

// Bytes from the address to the end of its whole object: a count may run on through a struct's members.
inline std::optional<int64_t> room_at(Address address, KnownValues& known) {
  using namespace llvm;
  std::optional<int64_t> count = 1;
  std::optional<int64_t> size;
  if (Attribute attribute = allocation_size_of(address.base); attribute.isValid()) {
    auto [size_position, count_position] = attribute.getAllocSizeArgs();
    auto* call = cast<CallBase>(address.base);
    size = known.integer(call->getArgOperand(size_position));
    if (count_position) count = known.integer(call->getArgOperand(*count_position));
  } else if (auto* local = dyn_cast<AllocaInst>(address.base)) {
    size = known.layout().getTypeAllocSize(local->getAllocatedType()).getKnownMinValue();
    count = known.integer(local->getArraySize());
  } else if (auto* global = dyn_cast<GlobalVariable>(address.base)) {
    if (!global->isDeclaration() && !global->isInterposable())
      size = known.layout().getTypeAllocSize(global->getValueType()).getKnownMinValue();
  }
  int64_t bytes = 0;
  if (!size || !count || MulOverflow(*size, *count, bytes) != 0 || bytes < 0 || address.offset < 0)
    return std::nullopt;
  return std::max<int64_t>(bytes - address.offset, 0);
}

// The scalar that begins at `offset`. Null inside a union, or a struct that clang made up for an initialiser.
inline llvm::Type* scalar_at(llvm::Type* type, uint64_t offset, const llvm::DataLayout& layout) {
  using namespace llvm;
  while (type != nullptr && type->isAggregateType()) {
    if (!type->isSized() || offset >= layout.getTypeAllocSize(type)) return nullptr;
    if (auto* array = dyn_cast<ArrayType>(type)) {
      type = array->getElementType();
      offset %= layout.getTypeAllocSize(type);
      continue;
    }
    auto* record = cast<StructType>(type);
    if (record->isLiteral() || record->getName().starts_with("union.")) return nullptr;
    const StructLayout* members = layout.getStructLayout(record);
    unsigned member = members->getElementContainingOffset(offset);
    offset -= members->getElementOffset(member);
    type = record->getElementType(member);
  }
  return offset == 0 ? type : nullptr;
}

// The type that the program gave to the first element, or null.
inline llvm::Type* element_at(llvm::Value* pointer, KnownValues& known) {
  if (auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(known.origin(pointer)))
    return scalar_at(step->getResultElementType(), 0, known.layout());
  Address address = address_of(pointer, known);
  return scalar_at(declared_type(address.base), address.offset, known.layout());
}

}  // namespace ti::pass
