// The words and numbers of a line.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "trace/definitions.h"

namespace ti::text {

// A cause alone. Whoever knows the file and the line turns it into an InputError.
class SyntaxError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\v'; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::string_view trim(std::string_view text);
// Removes the first word from `text`. Empty if there is none.
std::string_view take_word(std::string_view& text);
// Removes everything up to and with the first `separator`, and gives what came before it.
std::string_view take_until(std::string_view& text, char separator);
// The words before any comment.
void split_fields(std::string_view text, std::vector<std::string_view>& fields);

// In quotes, and short enough for a message.
std::string quote(std::string_view text);

// `what` names the field in errors. All take exponents.
double to_number(std::string_view field, const char* what);
double to_amount(std::string_view field, const char* what);
int64_t to_integer(std::string_view field, const char* what);
int32_t to_int32(std::string_view field, const char* what);
uint64_t to_unsigned(std::string_view field, const char* what);

// "p3" as "3": files from before 2014 name ranks so.
std::string_view without_rank_prefix(std::string_view field);
// The first field of an action line.
Rank to_rank(std::string_view field);

// Percent-encoding, of what would end a field, of control characters and of `also`.
void append_escaped(std::string& out, std::string_view text, std::string_view also = {});
std::string unescape(std::string_view field);

}  // namespace ti::text
