// What all the JSON that ti prints has in common.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace ti {

using Json = nlohmann::ordered_json;

// On one line if `indent` is -1. Bytes that are not UTF-8 become U+FFFD.
inline std::string json_text(const Json& json, int indent = 2) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace ti
