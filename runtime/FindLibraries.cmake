# Finds the MPI libraries, from what their own compiler wrappers print.

# ticc_mpi_flags(mpicc|mpicxx|mpifort openmpi|mpich COMPILE LINK). Both lists are empty without that wrapper.
function(ticc_mpi_flags wrapper mpi compile_out link_out)
  get_filename_component(folder "${TICC_MPICC_${mpi}}" DIRECTORY)
  get_filename_component(name "${TICC_MPICC_${mpi}}" NAME)
  string(REPLACE mpicc ${wrapper} name ${name})
  execute_process(COMMAND ${folder}/${name} -show OUTPUT_VARIABLE flags ERROR_QUIET)
  separate_arguments(flags UNIX_COMMAND "${flags}")
  set(${compile_out} ${flags})
  set(${link_out} ${flags})
  list(FILTER ${compile_out} INCLUDE REGEX "^(-I|-D|-pthread|-fallow-)")
  list(FILTER ${link_out} INCLUDE REGEX "^(-L|-l|-Wl,|-pthread)")
  return(PROPAGATE ${compile_out} ${link_out})
endfunction()

set(found "")
foreach(mpi openmpi mpich)
  find_program(TICC_MPICC_${mpi} mpicc.${mpi} DOC "The mpicc of ${mpi}")
  if(TICC_MPICC_${mpi})
    list(APPEND found ${mpi})
  endif()
endforeach()
if(NOT found)
  message(FATAL_ERROR "Found no MPI library: install libopenmpi-dev or libmpich-dev, or set "
    "TICC_MPICC_openmpi or TICC_MPICC_mpich to an mpicc")
endif()
set(TICC_MPI_LIBRARIES ${found} CACHE INTERNAL "The MPI libraries that get a runtime")
