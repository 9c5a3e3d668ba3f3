#include "export/escaping.h"

#include <cctype>

#include "export/json.h"

namespace ti {
namespace {

constexpr std::string_view replacement_character = "\ufffd";

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != text.npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

}  // namespace

std::string quoted_for_json(std::string_view text) { return json_text(text); }

std::string plain_text(std::string_view text) {
  std::string plain;
  for (char letter : Json::parse(json_text(text)).get<std::string>())
    plain += std::iscntrl(static_cast<unsigned char>(letter)) != 0 ? replacement_character
                                                                   : std::string_view(&letter, 1);
  // XML forbids these two as well.
  return replaced(replaced(plain, "\xef\xbf\xbe", replacement_character), "\xef\xbf\xbf",
                  replacement_character);
}

std::string quoted_for_paje(std::string_view text) {
  return '"' + replaced(plain_text(text), "\"", "'") + '"';
}

std::string quoted_for_csv(std::string_view text) {
  std::string field = (text.find_first_of("=+-@") == 0 ? "'" : "") + replaced(plain_text(text), "\"", "\"\"");
  return text.find_first_of(",\"") == std::string_view::npos ? field : '"' + field + '"';
}

}  // namespace ti
