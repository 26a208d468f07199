"""The flags of LIBSVM's and LIBLINEAR's programs."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, NamedTuple

_SOLVERS = (
    "0 or 7 logistic; 1 or 2 squared hinge; 3 hinge; 4 Crammer and Singer; 5 L1 and squared hinge; "
    "6 L1 and logistic; 11 or 12 squared SVR; 13 SVR; 21 one-class (default: 1)"
)


def as_libsvm_reads(argv: Sequence[str]) -> list[str]:
    """Join each flag to its values: in LIBSVM, -r -1 and -w-1 2 are one option each."""
    result, words = [], iter(argv)
    switches = ("-q", "-C", "-R", "--", *["-h"] * (argv[0] != "svm-train"))
    for word in words:
        if word.startswith("-w"):
            result.append(f"-w={word[2:]}:{next(words, '')}")
        elif word == "-y":
            result.append(f"-y={':'.join(islice(words, 2))}")
        elif len(word) == 2 and word[0] == "-" and word not in switches:
            result.append(f"{word}={next(words, '')}")
        else:
            result.append(word)
    return result


def _whole(text: str) -> int:
    """Scripts often print a whole number as 2.0, which LIBSVM takes."""
    try:
        if (number := float(text)).is_integer():
            return int(number)
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a whole number")


def _two_numbers(text: str) -> tuple[float, float]:
    try:
        first, second = map(float, text.split(":"))
    except ValueError:
        raise ArgumentTypeError(f"{text.replace(':', ' ')!r} is not two numbers") from None
    return first, second


def _training(parser: ArgumentParser, *numbers: tuple[str, str, Any, float, str]) -> None:
    add = parser.add_argument
    add("data", metavar="training_set_file")
    add("model", metavar="model_file", nargs="?", help="(default: the data's name plus .model)")
    for flag, name, kind, default, meaning in numbers:
        add(flag, dest=name, type=kind, default=default, help=f"{meaning} (default: {default})")
    weights = "written -w<label> <weight>: multiply a class's C"
    add("-w", dest="weights", type=_two_numbers, action="append", default=[], help=weights)
    add("-v", dest="folds", type=_whole, help="cross-validate, and write no model")
    add("-q", dest="quiet", action="store_true", help="print no result lines")


def _probability(parser: ArgumentParser) -> None:
    meaning = "1 for probabilities"
    parser.add_argument(
        "-b", dest="probability", type=_whole, choices=(0, 1), default=0, help=meaning
    )


def _svm_train(parser: ArgumentParser) -> None:
    add = parser.add_argument
    kinds = "0 C-SVC, 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR (default: 0)"
    add("-s", dest="type", type=_whole, choices=range(5), default=0, help=kinds)
    kernels = "0 linear, 1 polynomial, 2 RBF, 3 sigmoid, 4 precomputed (default: 2)"
    add("-t", dest="kernel", type=_whole, choices=range(5), default=2, help=kernels)
    add("-h", dest="shrinking", type=_whole, choices=(0, 1), default=1, help="shrink (default: 1)")
    _probability(parser)
    _training(
        parser,
        ("-d", "degree", _whole, 3, "of the polynomial"),
        ("-g", "gamma", float, 0, "of the kernel; 0 means 1 / features"),
        ("-r", "coef0", float, 0, "of the kernel"),
        ("-c", "C", float, 1, "weight of the loss"),
        ("-n", "nu", float, 0.5, "of nu-SVC, one-class and nu-SVR"),
        ("-p", "epsilon", float, 0.1, "half-width of epsilon-SVR's tube"),
        ("-m", "cache_size", float, 100, "megabytes for kernel values"),
        ("-e", "tol", float, 0.001, "where the solver stops"),
    )


def _liblinear_train(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-s", dest="solver", type=_whole, choices=[*range(8), 11, 12, 13, 21], help=_SOLVERS)
    add("-c", dest="C", type=float, help="weight of the loss (default: 1)")
    add("-p", dest="epsilon", type=float, help="half-width of SVR's tube (default: 0.1)")
    add("-R", dest="free_bias", action="store_true", help="with -B 1: do not penalise the bias")
    add("-C", dest="search", action="store_true", help="find the best -c and -p; write no model")
    add("-m", dest="n_jobs", type=_whole, help="threads (default: all)")
    _training(
        parser,
        ("-n", "nu", float, 0.5, "of one-class"),
        ("-e", "tol", float, 0.0001, "the duality gap to stop at, if less than the default"),
        ("-B", "bias", float, -1, "if at least 0, the value of a constant feature"),
    )


def _predict(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="test_file")
    add("model", metavar="model_file")
    add("output", metavar="output_file")
    _probability(parser)
    add("-q", dest="quiet", action="store_true", help="print no result lines")


def _svm_scale(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="data_filename")
    add("-l", dest="lower", type=float, default=-1, help="limit of the features (default: -1)")
    add("-u", dest="upper", type=float, default=1, help="limit of the features (default: 1)")
    add(
        "-y", dest="targets", type=_two_numbers, metavar="LOWER UPPER", help="scale the targets too"
    )
    add = parser.add_mutually_exclusive_group().add_argument
    add("-s", dest="save", metavar="FILE", help="save the ranges")
    add("-r", dest="restore", metavar="FILE", help="use saved ranges and limits")


class Program(NamedTuple):
    summary: str
    add_flags: Callable[[ArgumentParser], None]
    examples: list[str]


PROGRAMS = {
    "svm-train": Program(
        "LIBSVM's svm-train.",
        _svm_train,
        ["-c 2 -g 2 train.svm train.model", "-s 3 -p 0.05 -v 5 train.svm"],
    ),
    "svm-predict": Program("LIBSVM's svm-predict.", _predict, ["test.svm train.model out.txt"]),
    "svm-scale": Program(
        "LIBSVM's svm-scale.",
        _svm_scale,
        ["-s ranges train.svm > train.scaled", "-r ranges test.svm > test.scaled"],
    ),
    "liblinear-train": Program(
        "LIBLINEAR's train.", _liblinear_train, ["-s 2 -B 1 train.svm train.model", "-C train.svm"]
    ),
    "liblinear-predict": Program(
        "LIBLINEAR's predict.", _predict, ["test.svm train.model out.txt"]
    ),
}
