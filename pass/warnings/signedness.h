// Whether a variable's integers are signed. The IR does not say, so this reads the debug information.
#pragma once

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfo.h>

#include "pass/llvm_versions.h"
#include "pass/warnings/handles.h"
#include "pass/warnings/memory.h"

namespace ti::pass {

// Null for other memory, and for a variable that the compiler made up or moved.
inline const llvm::DIType* source_type(llvm::Value* base) {
  using namespace llvm;
  if (auto* local = dyn_cast<AllocaInst>(base))
    if (const DILocalVariable* variable = variable_in(local)) return variable->getType();
  SmallVector<DIGlobalVariableExpression*, 1> variables;
  if (auto* global = dyn_cast<GlobalVariable>(base)) global->getDebugInfo(variables);
  return variables.size() == 1 ? variables[0]->getVariable()->getType() : nullptr;
}

inline const llvm::DIType* without_aliases(const llvm::DIType* type) {
  using namespace llvm::dwarf;
  while (type != nullptr &&
         llvm::is_contained({DW_TAG_typedef, DW_TAG_const_type, DW_TAG_volatile_type}, type->getTag()))
    type = llvm::cast<llvm::DIDerivedType>(type)->getBaseType();
  return type;
}

inline const llvm::DIDerivedType* member_at(const llvm::DICompositeType& record, uint64_t bit) {
  using namespace llvm;
  for (const DINode* node : record.getElements()) {
    const auto* member = dyn_cast<DIDerivedType>(node);
    if (member != nullptr && member->getTag() == dwarf::DW_TAG_member && !member->isStaticMember() &&
        !member->isBitField() && bit - member->getOffsetInBits() < member->getSizeInBits())
      return member;
  }
  return nullptr;
}

// Of the integer of `bytes` that begins at the address. None inside a union or an enum.
inline Sign sign_at(Address address, int64_t bytes) {
  using namespace llvm;
  const DIType* type = without_aliases(source_type(address.base));
  auto bit = static_cast<uint64_t>(address.offset) * 8;
  while (const auto* whole = dyn_cast_or_null<DICompositeType>(type)) {
    if (whole->getTag() == dwarf::DW_TAG_array_type) {
      type = without_aliases(whole->getBaseType());
      if (type != nullptr && type->getSizeInBits() != 0) bit %= type->getSizeInBits();
      continue;
    }
    const DIDerivedType* member =
        whole->getTag() != dwarf::DW_TAG_union_type ? member_at(*whole, bit) : nullptr;
    if (member == nullptr) return Sign::none;
    bit -= member->getOffsetInBits();
    type = without_aliases(member->getBaseType());
  }
  const auto* basic = dyn_cast_or_null<DIBasicType>(type);
  if (basic == nullptr || bit != 0 || basic->getSizeInBits() != static_cast<uint64_t>(bytes) * 8)
    return Sign::none;
  unsigned encoding = basic->getEncoding();
  return encoding == dwarf::DW_ATE_signed     ? Sign::has
         : encoding == dwarf::DW_ATE_unsigned ? Sign::lacks
                                              : Sign::none;
}

}  // namespace ti::pass
