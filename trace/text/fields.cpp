#include "trace/text/fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "trace/trace.h"

namespace ti::text {
namespace {

template <class Number, class... Base>
bool read_whole(std::string_view field, Number& value, Base... base) {
  auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), value, base...);
  return error == std::errc() && end == field.data() + field.size();
}

[[noreturn]] void refuse(std::string_view field, const char* what, const char* why) {
  throw SyntaxError(fmt::format("the {} {} {}", what, quote(field), why));
}

}  // namespace

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view take_word(std::string_view& text) {
  const char* end = text.data() + text.size();
  const char* first = std::find_if_not(text.data(), end, [](char c) { return is_blank(c); });
  const char* last = std::find_if(first, end, [](char c) { return is_blank(c); });
  text = {last, end};
  return {first, last};
}

std::string_view take_until(std::string_view& text, char separator) {
  std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

void split_fields(std::string_view text, std::vector<std::string_view>& fields) {
  fields.clear();
  for (std::string_view word = take_word(text); !word.empty() && word[0] != '#'; word = take_word(text))
    fields.push_back(word);
}

std::string quote(std::string_view text) {
  constexpr size_t longest = 60;
  std::string shown(text.substr(0, longest));
  std::replace(shown.begin(), shown.end(), '\0', '?');
  return fmt::format("'{}{}'", shown, text.size() > longest ? "..." : "");
}

double to_number(std::string_view field, const char* what) {
  double value = 0;
  if (read_whole(field.starts_with('+') ? field.substr(1) : field, value)) {
    if (!std::isfinite(value)) refuse(field, what, "is not finite");
    return value;
  }
  if (field.find(',') != field.npos)
    refuse(field, what, "has a comma; write a decimal comma as a point, and do not separate thousands");
  refuse(field, what, "is not a finite number");
}

double to_amount(std::string_view field, const char* what) {
  double value = to_number(field, what);
  if (value < 0) refuse(field, what, "is negative");
  return value;
}

int64_t to_integer(std::string_view field, const char* what) {
  if (int64_t exact = 0; read_whole(field, exact)) return exact;
  double value = to_number(field, what);
  if (value != std::floor(value)) refuse(field, what, "is not a whole number");
  if (std::abs(value) >= 0x1p63) refuse(field, what, "is too large");
  return static_cast<int64_t>(value);
}

int32_t to_int32(std::string_view field, const char* what) {
  int64_t value = to_integer(field, what);
  if (value < INT32_MIN || value > INT32_MAX) refuse(field, what, "is too large");
  return static_cast<int32_t>(value);
}

uint64_t to_unsigned(std::string_view field, const char* what) {
  if (uint64_t exact = 0; read_whole(field, exact)) return exact;
  to_amount(field, what);
  return to_integer(field, what);
}

std::string_view without_rank_prefix(std::string_view field) {
  bool prefixed = field.size() > 1 && (field[0] == 'p' || field[0] == 'P') && is_digit(field[1]);
  return field.substr(prefixed ? 1 : 0);
}

Rank to_rank(std::string_view field) {
  uint64_t rank = 0;
  if (!read_whole(without_rank_prefix(field), rank))
    throw SyntaxError(
        fmt::format("expected a rank, then an action, with spaces between; found {}", quote(field)));
  if (rank >= max_ranks)
    throw SyntaxError(fmt::format("rank {} is above the limit of {} ranks", rank, max_ranks));
  return static_cast<Rank>(rank);
}

void append_escaped(std::string& out, std::string_view text, std::string_view also) {
  for (char c : text) {
    auto byte = static_cast<unsigned char>(c);
    if (byte <= ' ' || byte == 0x7f || c == '%' || also.find(c) != also.npos)
      out += fmt::format("%{:02X}", byte);
    else
      out += c;
  }
}

std::string unescape(std::string_view field) {
  std::string text;
  for (size_t i = 0; i < field.size(); ++i) {
    auto byte = static_cast<unsigned char>(field[i]);
    if (byte == '%') {
      if (i + 2 >= field.size() || !read_whole(field.substr(i + 1, 2), byte, 16))
        throw SyntaxError(fmt::format("in {}, two hexadecimal digits must follow '%'", quote(field)));
      i += 2;
    }
    text += static_cast<char>(byte);
  }
  return text;
}

}  // namespace ti::text
