"""Builds the C core and its Cython bindings. Metadata is in pyproject.toml."""

import sys
import sysconfig
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")

# -O3 is repeated here because a user's CFLAGS replaces Python's own.
UNIX_FLAGS = ["-O3", "-std=c11", "-fno-math-errno", "-fno-trapping-math", "-fvisibility=hidden"]
MSVC_FLAGS = ["/O2", "/Ob3", "/std:c11", "/experimental:c11atomics"]
# Other compilers take these from pragmas. Without them, MSVC mixes in the slow SSE encodings.
MSVC_FILE_FLAGS = {"avx2.c": ["/arch:AVX2"], "avx512.c": ["/arch:AVX512"]}
# Apple's compiler has no OpenMP library, and does not look where package managers put theirs.
MACOS_OPENMP = [
    (f"{prefix}/include", f"{prefix}/lib")
    for prefix in (
        sys.prefix,
        "/opt/homebrew/opt/libomp",
        "/usr/local/opt/libomp",
    )  # conda, Homebrew
] + [("/opt/local/include/libomp", "/opt/local/lib/libomp")]  # MacPorts
OPENMP_PROBE = "#include <omp.h>\nint main(void) { return omp_get_max_threads() < 1; }\n"


def core_files(pattern):
    return sorted(path.as_posix() for path in Path("csrc").rglob(pattern))


def openmp_candidates(msvc):
    """Flags to compile and to link with OpenMP, in the order to try them."""
    if msvc:
        yield ["/openmp"], []
    elif sys.platform != "darwin":
        yield ["-fopenmp"], ["-fopenmp"]
    else:
        enable = ["-Xpreprocessor", "-fopenmp"]
        yield enable, ["-lomp"]  # where CPPFLAGS and LDFLAGS point
        for include, lib in MACOS_OPENMP:
            if Path(include, "omp.h").exists():
                yield [*enable, f"-I{include}"], [f"-L{lib}", f"-Wl,-rpath,{lib}", "-lomp"]


class BuildCore(build_ext):
    """Adds the compiler's flags, and compiles the changed files in parallel."""

    def build_extensions(self):
        self.msvc = self.compiler.compiler_type == "msvc"
        openmp = next(filter(self.builds_probe, openmp_candidates(self.msvc)), None)
        if openmp is None:
            warnings.warn("No OpenMP found: widemargin will use one thread.", stacklevel=1)
        compile_flags, link_flags = openmp or ([], [])
        for extension in self.extensions:
            extension.extra_compile_args = (MSVC_FLAGS if self.msvc else UNIX_FLAGS) + compile_flags
            extension.extra_link_args = link_flags
            extension.libraries = [] if self.msvc else ["m"]
        self.compiler.compile = self.incremental(self.compiler.compile)
        super().build_extensions()

    def builds_probe(self, flags):
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text(OPENMP_PROBE)
            try:
                objects = self.compiler.compile([str(probe)], folder, extra_postargs=flags[0])
                self.compiler.link_shared_lib(objects, "probe", folder, extra_postargs=flags[1])
            except (CompileError, LinkError):
                return False
        return True

    def incremental(self, compile_files):
        def compile_one(source, options):
            (target,) = self.compiler.object_filenames([source], output_dir=options["output_dir"])
            changed = max(Path(path).stat().st_mtime for path in [source, *options["depends"]])
            if self.force or not Path(target).exists() or Path(target).stat().st_mtime < changed:
                own = MSVC_FILE_FLAGS.get(Path(source).name, []) if self.msvc else []
                flags = options["extra_postargs"] + own
                compile_files([source], **options | {"extra_postargs": flags})
            return target

        def compile_all(sources, **options):
            with ThreadPoolExecutor(self.parallel or 4) as pool:
                return list(pool.map(lambda source: compile_one(source, options), sources))

        return compile_all


def binding(name, c_files):
    return Extension(
        f"widemargin._core.{name}",
        sources=[f"src/widemargin/_core/{name}.pyx", *c_files],
        depends=[*core_files("*.h"), "setup.py"],
        include_dirs=["csrc"],
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else [],
        py_limited_api=STABLE_ABI,
    )


text_files = core_files("text/*.c")
solver_files = [path for path in core_files("*.c") if path not in text_files]
extensions = [binding("text", text_files), binding("native", solver_files)]

setup(
    ext_modules=cythonize(extensions, build_dir="build", include_path=["src"]),
    cmdclass={"build_ext": BuildCore},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if STABLE_ABI else {},
)
