# flake8: noqa: F821 (lit defines `config`)
"""Every *.test file is a test. Its programs and data sit in Inputs/, or in the file, for split-file."""

import os
import shutil
import subprocess

import lit.formats

config.name = "ticc"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".test"]
config.excludes = ["Inputs", "seeds"]
config.test_source_root = os.path.join(config.source_dir, "test")
config.test_exec_root = os.path.join(config.build_dir, "test")

config.environment.update(
    PATH=os.pathsep.join([f"{config.build_dir}/bin", config.llvm_tools, os.environ["PATH"]]),
    HOME=os.environ.get("HOME", "/"),
    PYTHONDONTWRITEBYTECODE="1",
    # Open MPI stays on this machine, and shares its cores politely.
    OMPI_MCA_btl="self,vader",
    OMPI_MCA_pml="ob1,monitoring",
    OMPI_MCA_oob_tcp_if_include="lo",
    OMPI_MCA_rmaps_base_oversubscribe="1",
    OMPI_MCA_mpi_yield_when_idle="1",
    OMPI_MCA_hwloc_base_binding_policy="none",
    UCX_TLS="self,sm",
)
# The install test builds a clone, from the compiler cache that this build filled.
config.environment.update({name: os.environ[name] for name in ("CCACHE_DIR", "XDG_CACHE_HOME") if name in os.environ})
if os.geteuid() == 0:
    config.environment.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
if config.sanitize == "address":
    # The compiler, MPI and the shell all leak. LLVM's allocators poison memory only in the pass's copy of their code.
    config.environment.update(LD_PRELOAD=config.asan_library, ASAN_OPTIONS="detect_leaks=0:allow_user_poisoning=0")
if config.sanitize == "thread":
    # TSan cannot see how MPI synchronises, and UCX's hooks on mmap crash it.
    config.environment.update(TICC_CC="clang-19 -fsanitize=thread", UCX_MEM_EVENTS="n",
                              TSAN_OPTIONS="ignore_noninstrumented_modules=1:halt_on_error=1")

config.substitutions += [
    ("%shared", config.shared_dir),
    ("%root", config.source_dir),
    ("%build", config.build_dir),
    ("%plugin", f"{config.build_dir}/lib/TiccPass.so"),
    ("%werror", config.werror),
    ("%python", config.python),
    ("%mpirun", "timeout -k 5 300 mpirun.openmpi"),
    ("%mpich_run", "timeout -k 5 300 mpirun.mpich"),
    # Writes the test's "#--- NAME" parts to a new folder, and goes there.
    ("%unpack", "rm -rf %t && split-file %s %t && cd %t"),
    ("%recording", f"{config.source_dir}/test/runtime/Inputs"),
    # "%exits 2 ti replay bad" passes only with that exit status.
    ("%exits", "bash -c '\"$@\"; test $? = $0'"),
]

if os.path.isdir(os.path.join(config.shared_dir, "conformance")):
    config.available_features.add("shared")
if os.path.exists(os.path.join(config.source_dir, ".git")):
    config.available_features.add("git-checkout")
if os.path.exists(os.path.join(config.build_dir, "newer/mpich/bin/mpirun")):
    config.available_features.add("newer-mpis")
if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode == 0:
    config.available_features.add("netns")
if any(shutil.which(name, path=config.llvm_tools) for name in ("flang-new", "flang")):
    config.available_features.add("flang")
if shutil.which("slurmctld"):
    config.available_features.add("slurm")
