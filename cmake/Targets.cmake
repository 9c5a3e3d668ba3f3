# Settings and helpers that every folder's targets share.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Paths relative to the checkout let a second checkout, such as the install test's, use the same cache, also
# under another locale.
find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_SLOPPINESS=locale ${CCACHE})
endif()

# The build folder has the layout of an install, so programs find their parts in one way.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include_directories(${PROJECT_SOURCE_DIR})
# Fused multiply-add would make a prediction's last bits depend on the processor.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
if(TICC_WERROR)
  add_compile_options(-Werror)
endif()

# A target's property TICC_SANITIZERS can replace these: with fewer, or with "" for none.
set(sanitizers_for_address address,undefined,fuzzer-no-link)
set(sanitizers_for_thread thread)
if(TICC_SANITIZE)
  if(NOT DEFINED sanitizers_for_${TICC_SANITIZE})
    message(FATAL_ERROR "TICC_SANITIZE is '${TICC_SANITIZE}', but it must be address or thread")
  endif()
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -gline-tables-only")
  define_property(TARGET PROPERTY TICC_SANITIZERS INITIALIZE_FROM_VARIABLE CURRENT_TICC_SANITIZERS)
  set(CURRENT_TICC_SANITIZERS ${sanitizers_for_${TICC_SANITIZE}})
  set(sanitize "$<$<BOOL:$<TARGET_PROPERTY:TICC_SANITIZERS>>:-fsanitize=$<TARGET_PROPERTY:TICC_SANITIZERS>>")
  add_compile_options(${sanitize} -fno-sanitize-recover=all)
  add_link_options(${sanitize} $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-fuse-ld=lld>)
endif()

find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)  # Or fmt/core.h lacks fmt::format.
endif()
find_package(Threads REQUIRED)

find_library(OTF2 NAMES open-trace-format2 otf2 DOC "Without it, ti neither imports nor exports OTF2")

# ticc_library(NAME DEPENDENCY...): the sources of this folder and those below it, as ticc_NAME.
function(ticc_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  if(OTF2)
    list(FILTER sources EXCLUDE REGEX "/no_otf2\\.cpp$")
  else()
    list(FILTER sources EXCLUDE REGEX "/otf2\\.cpp$")
  endif()
  add_library(ticc_${name} STATIC ${sources})
  target_link_libraries(ticc_${name} PUBLIC ${ARGN})
endfunction()

# With CMAKE_UNITY_BUILD, each folder compiles as one unit. Most of a file's time goes to the same few headers,
# so that is several times faster, for clang-tidy too. Call it once all targets exist.
function(ticc_group_sources_by_folder directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory})
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME group)
      set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
    endforeach()
  endforeach()
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    ticc_group_sources_by_folder(${child})
  endforeach()
endfunction()
