// The plugin's steps. Each returns whether it changed the module.
#pragma once

#include <map>
#include <string_view>

#include "calls/call_site.h"

namespace llvm {
class CallBase;
class Function;
class Module;
}  // namespace llvm

namespace ti::pass {

// Warns about arguments that are sure to be wrong. Runs first.
bool warn_about_calls(llvm::Module& module);

// The calls that have a buffer of known size. Not a step.
std::map<const llvm::CallBase*, calls::Rooms> find_rooms(llvm::Module& module);

// Gives each MPI call its site. Runs before any optimisation.
bool rewrite_call_sites(llvm::Module& module);

// What a function is to MPI, by any of its names. Not a step.
enum class MpiFunction { none, local, recorded };
MpiFunction classify_mpi_function(const llvm::Function& function);

// Keeps the optimiser from merging calls that may lead to MPI. Runs before any optimisation.
bool keep_callers_apart(llvm::Module& module);

// Gives each tail call a return of its own. Runs after optimisation, before the steps that add code.
bool expose_tail_calls(llvm::Module& module);

// Makes the calls that may lead to MPI leave their lines in calls::CallStack. Runs last.
bool track_callers(llvm::Module& module);

// Makes each function count its operations. Runs after optimisation.
bool count_work(llvm::Module& module);

// True if even the briefest calls to code that is not counted are timed.
bool times_all_foreign_calls();

// False if the last flag for this warning was -Wno-ti-NAME.
bool is_warning_enabled(std::string_view name);

}  // namespace ti::pass
