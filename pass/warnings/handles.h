// MPI's predefined handles as they appear in IR: addresses of globals in Open MPI, integers in MPICH.
#pragma once

#include <llvm/IR/Constants.h>
#include <llvm/IR/GlobalVariable.h>

namespace ti::pass {

struct Handle {
  const char* name;
  const char* open_mpi;  // After "ompi_mpi_".
  uint32_t mpich;

  bool is(const llvm::Value* value) const {
    if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(value)) return number->equalsInt(mpich);
    const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(value);
    llvm::StringRef symbol = global != nullptr ? global->getName() : "";
    return symbol.consume_front("ompi_mpi_") && symbol == open_mpi;
  }
};

inline constexpr Handle comm_world = {"MPI_COMM_WORLD", "comm_world", 0x44000000};
inline constexpr Handle comm_self = {"MPI_COMM_SELF", "comm_self", 0x44000001};
inline constexpr Handle comm_null = {"MPI_COMM_NULL", "comm_null", 0x04000000};
inline constexpr Handle datatype_null = {"MPI_DATATYPE_NULL", "datatype_null", 0x0c000000};
inline constexpr Handle op_null = {"MPI_OP_NULL", "op_null", 0x18000000};

inline int64_t proc_null(bool is_open_mpi) { return is_open_mpi ? -2 : -1; }
inline constexpr int64_t any_tag = -1;

// Bytes can stand for anything, and pairs have several layouts, so those have no kind.
enum class NumberKind : uint8_t { none, integer, floating };

enum class Sign : uint8_t { none, has, lacks };

struct BasicType : Handle {
  int64_t size;
  NumberKind kind = NumberKind::none;
  Sign sign = Sign::none;
};

// Sizes are those of 64-bit Linux. Fortran's default kinds depend on how MPI was built, and are left out.
inline constexpr BasicType basic_types[] = {
    {{"MPI_BYTE", "byte", 0x4c00010d}, 1},
    {{"MPI_PACKED", "packed", 0x4c00010f}, 1},
    {{"MPI_CHAR", "char", 0x4c000101}, 1},
    {{"MPI_SIGNED_CHAR", "signed_char", 0x4c000118}, 1},
    {{"MPI_UNSIGNED_CHAR", "unsigned_char", 0x4c000102}, 1},
    {{"MPI_INT8_T", "int8_t", 0x4c000137}, 1},
    {{"MPI_UINT8_T", "uint8_t", 0x4c00013b}, 1},
    {{"MPI_C_BOOL", "c_bool", 0x4c00013f}, 1, NumberKind::integer},
    {{"MPI_CXX_BOOL", "cxx_bool", 0x4c000133}, 1, NumberKind::integer},
    {{"MPI_SHORT", "short", 0x4c000203}, 2, NumberKind::integer, Sign::has},
    {{"MPI_UNSIGNED_SHORT", "unsigned_short", 0x4c000204}, 2, NumberKind::integer, Sign::lacks},
    {{"MPI_INT16_T", "int16_t", 0x4c000238}, 2, NumberKind::integer, Sign::has},
    {{"MPI_UINT16_T", "uint16_t", 0x4c00023c}, 2, NumberKind::integer, Sign::lacks},
    {{"MPI_INT", "int", 0x4c000405}, 4, NumberKind::integer, Sign::has},
    {{"MPI_UNSIGNED", "unsigned", 0x4c000406}, 4, NumberKind::integer, Sign::lacks},
    {{"MPI_WCHAR", "wchar", 0x4c00040e}, 4, NumberKind::integer},
    {{"MPI_INT32_T", "int32_t", 0x4c000439}, 4, NumberKind::integer, Sign::has},
    {{"MPI_UINT32_T", "uint32_t", 0x4c00043d}, 4, NumberKind::integer, Sign::lacks},
    {{"MPI_LONG", "long", 0x4c000807}, 8, NumberKind::integer, Sign::has},
    {{"MPI_UNSIGNED_LONG", "unsigned_long", 0x4c000808}, 8, NumberKind::integer, Sign::lacks},
    {{"MPI_LONG_LONG", "long_long_int", 0x4c000809}, 8, NumberKind::integer, Sign::has},
    {{"MPI_UNSIGNED_LONG_LONG", "unsigned_long_long", 0x4c000819}, 8, NumberKind::integer, Sign::lacks},
    {{"MPI_INT64_T", "int64_t", 0x4c00083a}, 8, NumberKind::integer, Sign::has},
    {{"MPI_UINT64_T", "uint64_t", 0x4c00083e}, 8, NumberKind::integer, Sign::lacks},
    {{"MPI_AINT", "aint", 0x4c000843}, 8, NumberKind::integer},
    {{"MPI_OFFSET", "offset", 0x4c000844}, 8, NumberKind::integer},
    {{"MPI_COUNT", "count", 0x4c000845}, 8, NumberKind::integer},
    {{"MPI_FLOAT", "float", 0x4c00040a}, 4, NumberKind::floating},
    {{"MPI_DOUBLE", "double", 0x4c00080b}, 8, NumberKind::floating},
    {{"MPI_LONG_DOUBLE", "long_double", 0x4c00100c}, 16, NumberKind::floating},
    {{"MPI_C_FLOAT_COMPLEX", "c_float_complex", 0x4c000840}, 8},
    {{"MPI_C_DOUBLE_COMPLEX", "c_double_complex", 0x4c001041}, 16},
    {{"MPI_CXX_FLOAT_COMPLEX", "cxx_cplex", 0x4c000834}, 8},
    {{"MPI_CXX_DOUBLE_COMPLEX", "cxx_dblcplex", 0x4c001035}, 16},
    {{"MPI_2INT", "2int", 0x4c000816}, 8},
    {{"MPI_SHORT_INT", "short_int", 0x8c000003}, 6},
    {{"MPI_FLOAT_INT", "float_int", 0x8c000000}, 8},
    {{"MPI_DOUBLE_INT", "double_int", 0x8c000001}, 12},
    {{"MPI_LONG_INT", "long_int", 0x8c000002}, 12},
};

// Null for a derived or unknown type.
inline const BasicType* basic_type(const llvm::Value* value) {
  for (const BasicType& type : basic_types)
    if (type.is(value)) return &type;
  return nullptr;
}

}  // namespace ti::pass
