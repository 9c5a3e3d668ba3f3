// What the user asks of a wrapper.
#pragma once

#include <string>

#include "wrappers/toolchain.h"

namespace ti::wrappers {

enum class Counting { none, usual, thorough };

struct Request {
  Words passed;        // For the compiler.
  Words pass_options;  // For the pass.
  std::string query;   // "command", "compile", "libs" and so on; empty to compile.
  bool has_input = false;
  bool links = true;
  bool only_headers = true;
  bool uses_openmp = false;
  bool may_use_lines = false;  // For more than call sites, as -g does.
  Counting counting = Counting::usual;
  Words flags;  // Those of `passed` that stand alone.
};

// Throws std::runtime_error.
Request parse_arguments(const Words& arguments);

}  // namespace ti::wrappers
