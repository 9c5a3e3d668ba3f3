# Or linking as C would name the C++ library after all.
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")

# These live in other people's programs, and need nothing but libc.
function(ticc_in_program target)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-plt
    -ftls-model=initial-exec -fasynchronous-unwind-tables)
  # C's driver links no C++ library. Before glibc 2.34, libc comes in several parts.
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE -Wl,--as-needed -Wl,-z,nodelete
    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  install(TARGETS ${target} LIBRARY DESTINATION lib)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS shim/*.cpp)
add_library(ticc-shim SHARED ${sources})
set_target_properties(ticc-shim PROPERTIES OUTPUT_NAME ticc)
# RTLD_NEXT means "after the caller", which must be the shim.
target_compile_options(ticc-shim PRIVATE -fno-optimize-sibling-calls)
target_link_options(ticc-shim PRIVATE -Wl,-z,defs -Wl,-z,now)
ticc_in_program(ticc-shim)

# What the wrappers link in the shim's place. It has the shim's name and none of its MPI functions, so the shim is
# loaded first, and yet the linker takes from archives and libraries just what it takes under mpicc.
add_library(ticc-link SHARED shim/counting.cpp shim/fortran_sizeof.cpp)
set_target_properties(ticc-link PROPERTIES NO_SONAME ON)
target_link_options(ticc-link PRIVATE -Wl,-soname,libticc.so)
ticc_in_program(ticc-link)

# One runtime for each family of MPI libraries, since their handles differ. It is not linked with any.
file(GLOB sources CONFIGURE_DEPENDS *.cpp meanings/*.cpp)
foreach(mpi IN LISTS TICC_MPI_LIBRARIES)
  set(target ticc-runtime-${mpi})
  add_library(${target} MODULE ${sources})
  set_target_properties(${target} PROPERTIES PREFIX "")
  target_compile_definitions(${target} PRIVATE TICC_MPI="${mpi}")
  # GCC ignores the attribute that keeps an entry point's frame.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_compile_options(${target} PRIVATE -fno-optimize-sibling-calls -Wno-attributes -Wno-unknown-pragmas)
  endif()
  target_link_libraries(${target} PRIVATE ticc-shim ticc_mpi_${mpi})
  ticc_in_program(${target})
endforeach()
