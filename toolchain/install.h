// Where ticc is, and what it was built with.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>

namespace ti {

// The folder that holds this program's bin/, lib/ and share/: an install or a build folder.
inline std::filesystem::path install_prefix() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

// What cmake/Toolchain.cmake found under that name, or "". It is kept as text, which packages can relocate.
inline std::string built_with(const std::string& name) {
  std::ifstream lines(install_prefix() / "share/ticc/built-with");
  for (std::string line; std::getline(lines, line);)
    if (line.starts_with(name + ' ')) return line.substr(name.size() + 1);
  return {};
}

}  // namespace ti
