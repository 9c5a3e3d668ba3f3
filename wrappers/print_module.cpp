// Reads a preprocessed mpi.h, and prints the source of the `mpi` module for flang.
//
// A Fortran binding has the C function's parameters and an error code, all by address. So its interface can
// leave the types open. It is there for what implicit interfaces forbid: keywords and asynchronous buffers.

#include <iostream>
#include <iterator>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace {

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

void print_interface(const std::string& name, const Parameters& parameters) {
  std::cout << "subroutine " << name;
  for (const char* before = "("; const Parameter& parameter : parameters) {
    std::cout << before << parameter.name;
    before = ", &\n";
  }
  std::cout << ")\n";
  for (const auto& [parameter, is_text, is_procedure] : parameters) {
    if (is_procedure)
      std::cout << "external :: " << parameter << "\n";
    else if (is_text)  // Its length goes as a hidden argument.
      std::cout << "character(len=*) :: " << parameter << "(*)\n!dir$ ignore_tkr(r) " << parameter << "\n";
    else
      std::cout << "type(*) :: " << parameter << "(*)\n!dir$ ignore_tkr " << parameter << "\n";
  }
  std::cout << "end subroutine\n";
}

}  // namespace

int main() {
  std::cout << "module mpi\nimplicit none\ninclude 'mpif.h'\ninterface\n";
  for (const auto& [name, parameters] : find_subroutines({std::istreambuf_iterator<char>(std::cin), {}}))
    for (const char* prefix : {"", "P"}) print_interface(prefix + name, parameters);
  std::cout << "end interface\nend module\n";
}
