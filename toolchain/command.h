// Other programs: their command lines, and asking them questions.
#pragma once

#include <istream>
#include <string>
#include <vector>

namespace ti::toolchain {

using Words = std::vector<std::string>;

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

inline Words& operator+=(Words& words, const Words& more) { return words = std::move(words) + more; }

// The rest of each word that has the prefix.
Words values_of(const Words& flags, std::string_view prefix);

// Splits at spaces, with quotes and backslashes as in GCC's response files.
Words split_words(const std::string& text);

// Empty if it is not set.
std::string variable(const std::string& name);

// Empty if it cannot be read.
std::string text_of_file(const std::string& path);

struct Answer {
  bool succeeded = false;
  std::string text;
};

enum class Errors : bool { dropped, kept };

// Set for every program that is asked, in case it leads back to a wrapper of ours.
inline constexpr char asking_variable[] = "TICC_IS_ASKING";

// Runs a command with no input.
Answer ask(Words command, Errors errors = Errors::dropped);

// Takes this process's place. Throws std::runtime_error.
[[noreturn]] void execute(Words command);

}  // namespace ti::toolchain
