ticc_library(analysis ticc_semantics ticc_scale $<TARGET_NAME_IF_EXISTS:ticc_replay>)
