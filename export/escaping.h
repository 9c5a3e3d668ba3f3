// File names, host names and other text of the user's, made safe for each format. Bytes that are not UTF-8
// become U+FFFD.
#pragma once

#include <string>
#include <string_view>

namespace ti {

std::string quoted_for_json(std::string_view text);
// Paje has no escapes, so quotation marks become apostrophes, and control characters U+FFFD.
std::string quoted_for_paje(std::string_view text);
// Quoted only if it must be. Text that a spreadsheet would run as a formula gets an apostrophe in front.
std::string quoted_for_csv(std::string_view text);
// With no control characters.
std::string plain_text(std::string_view text);

}  // namespace ti
