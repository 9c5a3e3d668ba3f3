find_package(pugixml REQUIRED)
ticc_library(platform ticc_support pugixml::pugixml)
