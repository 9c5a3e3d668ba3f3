include(FindLibraries.cmake)

# One runtime for each MPI library, since their handles differ. It needs nothing but libc and that library.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
foreach(mpi IN LISTS TICC_MPI_LIBRARIES)
  set(target ticc-${mpi})
  ticc_mpi_flags(mpicc ${mpi} compile link)
  list(TRANSFORM compile REPLACE "^-I" "-isystem")
  add_library(${target} SHARED ${sources})
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_definitions(${target} PRIVATE TICC_MPI="${mpi}" OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_compile_options(${target} PRIVATE ${compile} -fno-exceptions -fno-rtti -fno-threadsafe-statics
    -fno-plt -ftls-model=initial-exec -fasynchronous-unwind-tables)
  target_link_options(${target} PRIVATE -nostdlib++ -Wl,--as-needed -Wl,-z,defs -Wl,-z,nodelete
    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_libraries(${target} PRIVATE ${link})
  install(TARGETS ${target} LIBRARY DESTINATION lib)
endforeach()
