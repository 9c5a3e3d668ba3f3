include(FindLibraries.cmake)

# These live in other people's programs, and need nothing but libc.
function(ticc_in_program target)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-plt
    -ftls-model=initial-exec -fasynchronous-unwind-tables)
  target_link_options(${target} PRIVATE -nostdlib++ -Wl,--as-needed -Wl,-z,nodelete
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
add_library(ticc-link SHARED shim/counting.cpp)
set_target_properties(ticc-link PROPERTIES NO_SONAME ON)
target_link_options(ticc-link PRIVATE -Wl,-soname,libticc.so)
ticc_in_program(ticc-link)

# One runtime for each family of MPI libraries, since their handles differ. It is not linked with any.
file(GLOB sources CONFIGURE_DEPENDS *.cpp meanings/*.cpp)
foreach(mpi IN LISTS TICC_MPI_LIBRARIES)
  set(target ticc-runtime-${mpi})
  ticc_mpi_flags(mpicc ${mpi} compile link)
  list(TRANSFORM compile REPLACE "^-I" "-isystem")
  add_library(${target} MODULE ${sources})
  set_target_properties(${target} PROPERTIES PREFIX "")
  target_compile_definitions(${target} PRIVATE TICC_MPI="${mpi}" OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_compile_options(${target} PRIVATE ${compile})
  target_link_libraries(${target} PRIVATE ticc-shim)
  ticc_in_program(${target})
endforeach()
