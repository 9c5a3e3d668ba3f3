// What all the JSON that ti prints has in common.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "trace/definitions.h"

namespace ti {

using Json = nlohmann::ordered_json;

// On one line if `indent` is -1. Bytes that are not UTF-8 become U+FFFD.
inline std::string json_text(const Json& json, int indent = 2) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

// The callers of `function`, as places. The `call` of each is the function that it calls.
inline Json callers_json(const std::string& function, const std::vector<Frame>& callers) {
  Json json = Json::array();
  const std::string* callee = &function;
  for (const Frame& caller : callers)
    json.push_back({{"file", caller.file},
                    {"line", caller.line},
                    {"call", *std::exchange(callee, &caller.function)},
                    {"function", caller.function}});
  return json;
}

}  // namespace ti
