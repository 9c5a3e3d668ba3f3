ticc_library(analysis ticc_semantics $<TARGET_NAME_IF_EXISTS:ticc_replay>)
