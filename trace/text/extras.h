// The key=value fields that end a line. They hold whatever its name and its other fields leave unsaid.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "trace/action.h"

namespace ti::text {

// Appends a field for each way in which `action` differs from `implied`. The communicator is not among them:
// it decides how the rest of the line reads, so it is the parser's and the writer's business.
void append_extras(std::string& line, const Action& action, const Action& implied);

class ExtrasReader {
 public:
  explicit ExtrasReader(Definitions& definitions) : definitions_(definitions) {}

  // `lists` is where the action's lists are, or will be. Throws SyntaxError.
  void apply(std::span<const std::string_view> extras, Action& action, Lists& lists);

 private:
  void apply_field(std::string_view key, std::string_view value, Action& action, Lists& lists);
  const Site* site_from(std::string_view usual_call);

  Definitions& definitions_;
  std::string site_fields_;
  std::unordered_map<std::string, const Site*> sites_;
};

}  // namespace ti::text
