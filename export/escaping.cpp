#include "export/escaping.h"

#include <fmt/core.h>

namespace ti {
namespace {

constexpr std::string_view replacement_character = "\xef\xbf\xbd";

// Of the character beyond ASCII that `text` starts with; 0 if it is not well formed, or XML forbids it.
size_t utf8_length(std::string_view text) {
  auto lead = static_cast<unsigned char>(text[0]);
  size_t length = lead >= 0xf8 ? 0 : lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 0;
  if (length == 0 || length > text.size()) return 0;
  char32_t code = lead & (0x7f >> length);
  for (char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  constexpr char32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  bool excluded = (code >= 0xd800 && code < 0xe000) || code == 0xfffe || code == 0xffff || code > 0x10ffff;
  return code < least[length] || excluded ? 0 : length;
}

// `spell` gives the spelling of an ASCII character.
std::string respelled(std::string_view text, std::string (*spell)(char)) {
  std::string result;
  while (!text.empty()) {
    bool is_ascii = (text[0] & 0x80) == 0;
    size_t length = is_ascii ? 1 : utf8_length(text);
    if (is_ascii)
      result += spell(text[0]);
    else
      result += length == 0 ? replacement_character : text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return result;
}

std::string spell_plainly(char letter) {
  return letter < ' ' || letter == 0x7f ? std::string(replacement_character) : std::string(1, letter);
}

}  // namespace

std::string plain_text(std::string_view text) { return respelled(text, spell_plainly); }

std::string quoted_for_json(std::string_view text) {
  auto spell = [](char letter) {
    if (letter < ' ') return fmt::format("\\u{:04x}", static_cast<int>(letter));
    return std::string(letter == '"' || letter == '\\' ? "\\" : "") + letter;
  };
  return '"' + respelled(text, spell) + '"';
}

std::string quoted_for_paje(std::string_view text) {
  return '"' + respelled(text, [](char letter) { return spell_plainly(letter == '"' ? '\'' : letter); }) +
         '"';
}

std::string quoted_for_csv(std::string_view text) {
  std::string field = text.find_first_of("=+-@") == 0 ? "'" : "";
  field += respelled(text, [](char letter) { return letter == '"' ? "\"\"" : spell_plainly(letter); });
  return text.find_first_of(",\"") == std::string_view::npos ? field : '"' + field + '"';
}

std::string escaped_for_xml(std::string_view text) {
  return respelled(text, [](char letter) {
    bool special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    return special ? fmt::format("&#{};", static_cast<int>(letter)) : spell_plainly(letter);
  });
}

}  // namespace ti
