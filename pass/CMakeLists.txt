if(NOT LLVM_FOUND)
  return()
endif()

# The compiler that loads the plugin brings LLVM's symbols.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(TiccPass MODULE ${sources})
set_target_properties(TiccPass PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(TiccPass SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_options(TiccPass PRIVATE -O1 -fno-exceptions -fno-rtti)
install(TARGETS TiccPass LIBRARY DESTINATION lib)
