// How `ti record` and the processes of its job talk. The runtime includes this file, so it needs no library.
//
// A variable names a file of notes, and marks the job as one that is being recorded. Processes append a line
// for each trace that they start, and for each reason why they will leave none.
#pragma once

namespace ti::native {

inline constexpr char notes_variable[] = "TI_NOTES";
// The family of an MPI library that the runtime does not recognise: "openmpi" or "mpich".
inline constexpr char family_variable[] = "TI_MPI_FAMILY";

// A line's first character. The comments say what follows it.
enum class JobNote : char {
  trace = 't',         // The run's number, a space, and its folder.
  unwritable = 'w',    // A folder, and why.
  switched_off = 'o',  // A program that saw TI_RECORD=0.
  other_mpi = 'm',     // An MPI library for which no runtime loads.
  stubs = 's',         // A library that has MPI_Init, but is no MPI.
  cleared = 'c',       // A program that was started without the job's environment.
  launched = 'l',      // A program that a launcher started as its first rank.
};

}  // namespace ti::native
