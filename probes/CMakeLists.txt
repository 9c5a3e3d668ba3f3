# The calibration benchmark, once for each MPI library. The wrapper compiles it, so that its work is counted just
# as a user's is. It does not link it, since that would bind the program to the build folder.
file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.c)
set(folder ${PROJECT_BINARY_DIR}/lib/ticc)
configure_file(probe ${folder}/probe COPYONLY)
install(PROGRAMS probe DESTINATION lib/ticc)
add_custom_target(probes)

foreach(mpi IN LISTS TICC_MPI_LIBRARIES)
  set(objects "")
  foreach(source IN LISTS sources)
    list(APPEND objects ${source}.${mpi}.o)
    add_custom_command(OUTPUT ${source}.${mpi}.o
      COMMAND ${CMAKE_COMMAND} -E env TICC_MPI=${mpi} $<TARGET_FILE:ticc> --ti-count-work -O2 -fPIE -Wall
        -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${source}.${mpi}.o
      DEPENDS ${source} probe.h ticc TiccPass
      VERBATIM)
  endforeach()
  ticc_mpi_flags(mpicc ${mpi} compile link)
  add_executable(probe-${mpi} ${objects})
  set_target_properties(probe-${mpi} PROPERTIES LINKER_LANGUAGE C RUNTIME_OUTPUT_DIRECTORY ${folder}
    INSTALL_RPATH $ORIGIN/..)
  target_link_libraries(probe-${mpi} PRIVATE ticc-shim ${link} m)
  target_link_options(probe-${mpi} PRIVATE -Wl,--no-as-needed)
  add_dependencies(probe-${mpi} ticc-runtime-${mpi})
  install(TARGETS probe-${mpi} RUNTIME DESTINATION lib/ticc)
  add_dependencies(probes probe-${mpi})
endforeach()
