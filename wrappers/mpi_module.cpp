// The module is written from the library's mpi.h.
//
// A Fortran binding has the C function's parameters and an error code, all by address. So its interface can
// leave the types open. It is there for what implicit interfaces forbid: keywords and asynchronous buffers.

#include "wrappers/mpi_module.h"

#include <unistd.h>

#include <fstream>
#include <map>
#include <sstream>

#include "toolchain/install.h"

namespace ti::wrappers {
namespace {

namespace fs = std::filesystem;

struct Parameter {
  std::string name;
  bool is_text = false;
  bool is_procedure = false;
};
using Parameters = std::vector<Parameter>;

constexpr char name_letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string::npos; }

// mpif.h declares the functions itself, and the rest exist only in C.
bool is_fortran_subroutine(const std::string& name) {
  for (const char* part : {"_c2f", "_f2c", "_f08", "_f2f", "MPI_T_", "MPI_Aint_", "_FN"})
    if (contains(name, part)) return false;
  return !name.ends_with("_c") && name.find_first_not_of(name_letters) == std::string::npos;
}

// Of "const int counts[]" and the like.
Parameter parse_parameter(std::string text) {
  text = text.substr(0, text.find('['));
  text.resize(text.find_last_of(name_letters) + 1);
  std::string type = text.substr(0, text.find_last_not_of(name_letters) + 1);
  return {text.substr(type.size()), contains(type, "char"), contains(type, "_function")};
}

Parameters parse_parameters(const std::string& name, const std::string& list) {
  Parameters parameters;
  std::istringstream texts(list);
  for (std::string text; std::getline(texts, text, ',');) parameters.push_back(parse_parameter(text));
  bool takes_command_line = name == "MPI_Init" || name == "MPI_Init_thread" || name == "MPI_Info_create_env";
  if (takes_command_line) parameters.erase(parameters.begin(), parameters.begin() + 2);
  std::erase_if(parameters, [](const Parameter& each) { return each.name.empty() || each.name == "void"; });
  if (name != "MPI_Pcontrol") parameters.push_back({"ierror"});
  return parameters;
}

std::map<std::string, Parameters> find_subroutines(const std::string& header) {
  std::map<std::string, Parameters> subroutines;
  for (size_t at = 0; (at = header.find("int MPI_", at)) != std::string::npos;) {
    at += std::string_view("int ").size();
    size_t open = header.find('(', at);
    std::string name = header.substr(at, open - at);
    if (is_fortran_subroutine(name))
      subroutines[name] = parse_parameters(name, header.substr(open + 1, header.find(')', open) - open - 1));
  }
  return subroutines;
}

void print_interface(std::ostream& out, const std::string& name, const Parameters& parameters) {
  out << "subroutine " << name;
  for (const char* before = "("; const Parameter& parameter : parameters) {
    out << before << parameter.name;
    before = ", &\n";
  }
  out << ")\n";
  for (const auto& [parameter, is_text, is_procedure] : parameters) {
    if (is_procedure)
      out << "external :: " << parameter << "\n";
    else if (is_text)  // Its length goes as a hidden argument.
      out << "character(len=*) :: " << parameter << "(*)\n!dir$ ignore_tkr(r) " << parameter << "\n";
    else
      out << "type(*) :: " << parameter << "(*)\n!dir$ ignore_tkr " << parameter << "\n";
  }
  out << "end subroutine\n";
}

// Open MPI's mpif.h declares its own.
constexpr char sizeof_interface[] = R"(subroutine MPI_Sizeof(x, size, ierror) bind(C, name="ticc_sizeof")
type(*) :: x(..)
integer :: size, ierror
end subroutine
)";

std::string module_source(const std::string& header, const std::string& family) {
  std::ostringstream out;
  out << "module mpi\nimplicit none\ninclude 'mpif.h'\ninterface\n";
  for (const auto& [name, parameters] : find_subroutines(header))
    for (const char* prefix : {"", "P"}) print_interface(out, prefix + name, parameters);
  if (family == "mpich") out << sizeof_interface;
  out << "end interface\nend module\n";
  return out.str();
}

// Changes when the compiler, the library or ticc does.
std::string cache_key(const Toolchain& tools) {
  std::string key = ask(tools.compiler.command + Words{"--version"}).text;
  for (const fs::path& file : {tools.mpi.header, fs::read_symlink("/proc/self/exe")})
    key += file.string() + std::to_string(fs::last_write_time(file).time_since_epoch().count());
  return std::to_string(std::hash<std::string>{}(key));
}

}  // namespace

std::string flang_module_folder(const Toolchain& tools) {
  fs::path cache = toolchain::variable("XDG_CACHE_HOME");
  if (cache.empty()) cache = toolchain::variable("HOME") + "/.cache";
  fs::path folder = cache / "ticc" / ("mpi-module-" + cache_key(tools));
  if (fs::exists(folder / "mpi.mod")) return folder;

  // Compilers that run side by side each make their own, and the first one's stays.
  std::error_code error;
  fs::create_directories(folder, error);
  std::string scratch = folder / "XXXXXX";
  if (mkdtemp(scratch.data()) == nullptr)
    throw std::runtime_error("cannot write flang's mpi module in " + folder.string() +
                             "; set XDG_CACHE_HOME to a writable folder");
  const Words& flags = tools.mpi.c.compile_flags;
  std::string clang = built_with("clang");
  toolchain::Answer answer = ask((fs::exists(clang) ? Words{clang} : tools.mpi.c.compiler) + flags +
                                     Words{"-E", "-P", "-x", "c", tools.mpi.header},
                                 toolchain::Errors::kept);
  if (answer.succeeded) {
    std::ofstream(scratch + "/mpi.f90") << module_source(answer.text, tools.mpi.family);
    answer = ask(tools.compiler.command + flags +
                     Words{"-w", "-fsyntax-only", "-module-dir", scratch, scratch + "/mpi.f90"},
                 toolchain::Errors::kept);
  }
  fs::create_hard_link(scratch + "/mpi.mod", folder / "mpi.mod", error);
  fs::remove_all(scratch);
  if (!fs::exists(folder / "mpi.mod"))
    throw std::runtime_error("cannot make flang's mpi module:\n" + answer.text);
  return folder;
}

}  // namespace ti::wrappers
