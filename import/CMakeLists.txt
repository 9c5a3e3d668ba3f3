find_library(OTF2 NAMES open-trace-format2 otf2 REQUIRED)

ticc_library(import ticc_trace ${OTF2})
