#include "wrappers/mpi_f08.h"

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "wrappers/command_line.h"

namespace ti::wrappers {
namespace {

enum class Use { none, certain, conditional };

Use use_in(std::istream&& source) {
  Use found = Use::none;
  int open_conditions = 0;
  for (std::string line; std::getline(source, line);) {
    std::erase_if(line, [](char c) { return c == ' ' || c == '\t' || c == ':'; });
    for (char& c : line) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    open_conditions += (line.starts_with("#if") ? 1 : 0) - (line.starts_with("#endif") ? 1 : 0);
    if (!line.starts_with("usempi_f08") && !line.starts_with("use,non_intrinsicmpi_f08")) continue;
    if (open_conditions == 0) return Use::certain;
    found = Use::conditional;
  }
  return found;
}

std::string preprocessed(const std::string& path, const Request& request) {
  Toolchain tools = find_toolchain(true);
  Words words = tools.compiler;
  for (const Words& more : {request.preprocessor_flags, tools.mpi_compile_flags, {"-cpp", "-E", path}})
    words.insert(words.end(), more.begin(), more.end());
  std::string text;
  if (FILE* output = popen((shell_command(words) + " 2> /dev/null").c_str(), "r")) {
    for (int c = 0; (c = std::fgetc(output)) != EOF;) text += static_cast<char>(c);
    pclose(output);
  }
  return text;
}

}  // namespace

std::string source_with_mpi_f08(const Request& request) {
  for (const std::string& path : request.inputs) {
    std::string extension = std::filesystem::path(path).extension();
    if (!extension.starts_with(".f") && !extension.starts_with(".F")) continue;
    Use use = use_in(std::ifstream(path));
    if (use == Use::conditional) use = use_in(std::istringstream(preprocessed(path, request)));
    if (use != Use::none) return path;
  }
  return {};
}

}  // namespace ti::wrappers
