ticc_library(export ticc_analysis ticc_replay $<$<BOOL:${OTF2}>:${OTF2}>)

# The parts of the report's page become strings: report/page.css is page_css.
file(GLOB parts CONFIGURE_DEPENDS report/*.html report/*.css report/*.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${parts})
set(strings "")
foreach(part IN LISTS parts)
  get_filename_component(name ${part} NAME)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(READ ${part} text)
  string(APPEND strings "inline constexpr char ${name}[] = R\"part(${text})part\";\n")
endforeach()
file(CONFIGURE OUTPUT page_parts.h CONTENT "@strings@" @ONLY)
target_include_directories(ticc_export PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
