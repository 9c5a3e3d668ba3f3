# Compiles the replay's inner loops with a profile of their own branches, which makes replays about 6% faster.
# A first ti counts them on the traces of cmake/train. Then both programs have those folders as one more unit,
# which the linker prefers to the libraries' copies.

include(CMakeDependentOption)
include(CheckLinkerFlag)

set(can_guide FALSE)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_BUILD_TYPE STREQUAL Release AND NOT TICC_SANITIZE
    AND NOT CMAKE_CROSSCOMPILING)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-prog-name=llvm-profdata
    OUTPUT_VARIABLE profdata OUTPUT_STRIP_TRAILING_WHITESPACE)
  check_linker_flag(CXX -fprofile-generate TICC_LINKS_PROFILE_RUNTIME)
  if(EXISTS "${profdata}" AND TICC_LINKS_PROFILE_RUNTIME)
    set(can_guide TRUE)
  endif()
endif()
cmake_dependent_option(TICC_GUIDED "Optimise ti with a profile" ON "can_guide;CMAKE_UNITY_BUILD" OFF)
if(NOT TICC_GUIDED)
  return()
endif()

set(includes "")
foreach(folder replay/engine replay/flow replay/loggp semantics trace/text)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  foreach(source IN LISTS sources)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(APPEND includes "#include \"${source}\"\n")
  endforeach()
endforeach()

foreach(stage counting guided)
  set(unit ${CMAKE_CURRENT_BINARY_DIR}/${stage}/inner_loops.cpp)
  file(CONFIGURE OUTPUT ${unit} CONTENT "@includes@" @ONLY)
  add_library(ticc_${stage} OBJECT ${unit})
  set_target_properties(ticc_${stage} PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(ticc_${stage} PRIVATE ticc_replay)
  # The profile names a file-local function by its file, which must not include the stage's folder.
  target_compile_options(ticc_${stage} PRIVATE -O3 "SHELL:-mllvm -static-func-full-module-prefix=false")
endforeach()

target_compile_options(ticc_counting PRIVATE -fprofile-generate)
add_executable(ti-counting)
set_target_properties(ti-counting PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/counting)
target_link_libraries(ti-counting PRIVATE ticc_counting ticc_cli -fprofile-generate)

set(profile ${CMAKE_CURRENT_BINARY_DIR}/guided/ti.profdata)
add_custom_command(OUTPUT ${profile}
  COMMAND ${CMAKE_CURRENT_LIST_DIR}/train $<TARGET_FILE:ti-counting> ${profdata} ${profile}
  DEPENDS ti-counting ${CMAKE_CURRENT_LIST_DIR}/train)
set_source_files_properties(${unit} PROPERTIES OBJECT_DEPENDS ${profile})
target_compile_options(ticc_guided PRIVATE -fprofile-use=${profile})
target_link_libraries(ti PRIVATE ticc_guided)
