#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace ti {

// Bad usage or unreadable input: exit status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  // Reads "file:line: cause". Line 0 stands for the whole file.
  InputError(const std::string& file, uint64_t line, const std::string& cause)
      : std::runtime_error(file + (line != 0 ? ":" + std::to_string(line) : "") + ": " + cause) {}
};

// The traced program is at fault, as in a deadlock: exit status 1.
class ProgramFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace ti
