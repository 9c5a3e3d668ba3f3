// MPI_Sizeof of the module that tifort gives flang. MPICH has its own only inside gfortran's modules.

#include <cstddef>

namespace ti::runtime::shim {

// How the Fortran standard's C descriptor begins.
struct Descriptor {
  void* address;
  size_t element_bytes;
};

extern "C" [[gnu::visibility("default")]] void ticc_sizeof(const Descriptor* value, int* size, int* error) {
  *size = static_cast<int>(value->element_bytes);
  *error = 0;
}

}  // namespace ti::runtime::shim
