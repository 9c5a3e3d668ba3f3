# One program under three names.
add_library(ticc_wrapper OBJECT arguments.cpp command_line.cpp main.cpp mpi_f08.cpp toolchain.cpp)
target_compile_definitions(ticc_wrapper PRIVATE TICC_VERSION="${PROJECT_VERSION}")
foreach(wrapper ticc ticxx tifort)
  add_executable(${wrapper} language.cpp $<TARGET_OBJECTS:ticc_wrapper>)
  target_compile_definitions(${wrapper} PRIVATE TICC_WRAPPER="${wrapper}")
  # Loading libstdc++ would take longer than all that a wrapper does.
  target_link_options(${wrapper} PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections)
  install(TARGETS ${wrapper} RUNTIME DESTINATION bin)
endforeach()

configure_file(uncached.h ${PROJECT_BINARY_DIR}/share/ticc/uncached.h COPYONLY)
install(FILES uncached.h DESTINATION share/ticc)

# From scripts/unpack-openmp.
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/ticc/openmp DESTINATION lib/ticc OPTIONAL)

add_executable(print_module print_module.cpp)
set_target_properties(print_module PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(print_module PRIVATE -O0)

find_program(FLANG flang-new-19)
foreach(mpi IN LISTS TICC_MPI_LIBRARIES)
  set(folder ${PROJECT_BINARY_DIR}/share/ticc/${mpi})
  set(flags "")
  foreach(wrapper mpicc mpicxx mpifort)
    ticc_mpi_flags(${wrapper} ${mpi} compile link)
    list(JOIN compile " " compile)
    list(JOIN link " " link)
    string(APPEND flags "${wrapper}-compile ${compile}\n${wrapper}-link ${link}\n")
  endforeach()
  file(CONFIGURE OUTPUT ${folder}/flags CONTENT "${flags}")

  # flang cannot read the mpi.mod that gfortran made.
  if(FLANG)
    ticc_mpi_flags(mpicc ${mpi} compile link)
    add_custom_command(OUTPUT ${folder}/mpi.mod
      COMMAND ${CMAKE_C_COMPILER} -E -P ${compile} -include mpi.h -x c /dev/null -o ${mpi}.i
      COMMAND print_module < ${mpi}.i > ${mpi}.f90
      COMMAND ${FLANG} -w -fsyntax-only ${compile} -module-dir ${folder} ${mpi}.f90
      COMMAND ${CMAKE_COMMAND} -E touch ${folder}/mpi.mod
      DEPENDS print_module)
    add_custom_target(fortran-${mpi} ALL DEPENDS ${folder}/mpi.mod)
  endif()
  install(DIRECTORY ${folder} DESTINATION share/ticc)
endforeach()
