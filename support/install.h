#pragma once

#include <filesystem>

namespace ti {

// The folder that holds this program's bin/, lib/ and share/: an install or a build folder.
inline std::filesystem::path install_prefix() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

}  // namespace ti
