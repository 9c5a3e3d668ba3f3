# The calibration benchmark: a module for each family of MPI libraries, and the program that loads it.
add_executable(probe start.cpp)
set_target_properties(probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec INSTALL_RPATH $ORIGIN/../lib)
target_link_libraries(probe PRIVATE -Wl,--no-as-needed ticc-shim ticc_toolchain)
install(TARGETS probe RUNTIME DESTINATION libexec)
set_target_properties(probe PROPERTIES OUTPUT_NAME ticc-probe)

file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.c)
if(TARGET TiccPass)
  set(counting --ti-count-work)
endif()
foreach(mpi IN LISTS TICC_MPI_LIBRARIES)
  # The wrapper compiles it, so that its work is counted just as a user's is.
  set(objects "")
  foreach(source IN LISTS sources)
    list(APPEND objects ${source}.${mpi}.o)
    add_custom_command(OUTPUT ${source}.${mpi}.o
      COMMAND ${CMAKE_COMMAND} -E env --unset=TICC_CC TICC_MPI=${TICC_MPICC_${mpi}} $<TARGET_FILE:ticc> ${counting}
        -O2 -fPIC -Wall -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${source}.${mpi}.o
      DEPENDS ${source} probe.h ticc $<TARGET_NAME_IF_EXISTS:TiccPass>
      VERBATIM)
  endforeach()
  add_library(ticc-probe-${mpi} MODULE ${objects})
  set_target_properties(ticc-probe-${mpi} PROPERTIES LINKER_LANGUAGE C PREFIX "")
  target_link_libraries(ticc-probe-${mpi} PRIVATE -Wl,-Bsymbolic ticc-shim m)
  install(TARGETS ticc-probe-${mpi} LIBRARY DESTINATION lib)
  add_dependencies(probe ticc-probe-${mpi})
endforeach()
