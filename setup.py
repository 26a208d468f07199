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
MSVC_FLAGS = ["/O2", "/std:c11", "/experimental:c11atomics"]
OPENMP_PROBE = "#include <omp.h>\nint main(void) { return omp_get_max_threads() < 1; }\n"


def core_files(pattern):
    return sorted(path.as_posix() for path in Path("csrc").rglob(pattern))


class BuildCore(build_ext):
    """Adds the compiler's flags, and compiles the changed files in parallel."""

    def build_extensions(self):
        self.compiler.compile = self.incremental(self.compiler.compile)
        super().build_extensions()

    def build_extension(self, extension):
        msvc = self.compiler.compiler_type == "msvc"
        compile_flags, link_flags = self.openmp_flags(msvc)
        extension.extra_compile_args = (MSVC_FLAGS if msvc else UNIX_FLAGS) + compile_flags
        extension.extra_link_args = link_flags
        extension.libraries = [] if msvc else ["m"]
        super().build_extension(extension)

    def openmp_flags(self, msvc):
        """Flags to compile and to link with OpenMP; none if a small program fails with them."""
        if msvc:
            flags = ["/openmp"], []
        elif sys.platform == "darwin":
            flags = ["-Xpreprocessor", "-fopenmp"], ["-lomp"]
        else:
            flags = ["-fopenmp"], ["-fopenmp"]
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text(OPENMP_PROBE)
            try:
                objects = self.compiler.compile(
                    [str(probe)], output_dir=folder, extra_postargs=flags[0], depends=[]
                )
                self.compiler.link_shared_lib(objects, "probe", folder, extra_postargs=flags[1])
            except (CompileError, LinkError):
                warnings.warn("No OpenMP found: widemargin will use one thread.", stacklevel=1)
                return [], []
        return flags

    def incremental(self, compile_files):
        def compile_one(source, options):
            (target,) = self.compiler.object_filenames([source], output_dir=options["output_dir"])
            changed = max(Path(path).stat().st_mtime for path in [source, *options["depends"]])
            if self.force or not Path(target).exists() or Path(target).stat().st_mtime < changed:
                compile_files([source], **options)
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
