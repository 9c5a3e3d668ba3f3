# The target `sanitized`, with all that scripts/test-sanitized needs, and the lit tests that it runs.

add_custom_target(sanitized)
if(NOT TICC_RECORDER)
  return()
endif()

# The shim is at work before any sanitizer has started. The wrappers only start the compiler.
set(plain ticc-shim ticc-link ticc_wrapper ticc ticxx tifort ticc_toolchain)
set(checked "")
foreach(mpi IN LISTS TICC_MPI_LIBRARIES)
  list(APPEND checked ticc-runtime-${mpi})
endforeach()

if(TICC_SANITIZE STREQUAL address)
  # These are loaded into programs that know nothing of ASan, so the tests preload its library everywhere.
  list(APPEND checked TiccPass)
  set_target_properties(${checked} PROPERTIES TICC_SANITIZERS address,undefined)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
    OUTPUT_VARIABLE TICC_ASAN_LIBRARY OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(tests check/compile-time check/faults check/aborted check/pairing check/threads pass/valid-code)
  foreach(name collectives communicators datatypes errors failed-waits io mpi-4 one-sided point-to-point polling
      requests threads)
    list(APPEND tests runtime/${name})
  endforeach()
else()
  list(APPEND plain TiccPass)
  set(tests runtime/threads check/threads)
endif()

set_target_properties(${plain} PROPERTIES TICC_SANITIZERS "")
# Only once they are optimised do these need nothing but libc.
foreach(target ticc-shim ticc-link ${checked})
  target_compile_options(${target} PRIVATE -O1)
endforeach()
add_dependencies(sanitized ticc-shim ticc-link ticc ticxx TiccPass ${checked})

foreach(test IN LISTS tests)
  add_test(NAME lit.${test} COMMAND ${PYTHON} ${LIT} -v ${CMAKE_CURRENT_BINARY_DIR}/${test}.test)
  set_tests_properties(lit.${test} PROPERTIES LABELS lit TIMEOUT 1200)
endforeach()
