"""The commands and their options."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

import widemargin
from widemargin._cli.libsvm_arguments import PROGRAMS, as_libsvm_reads
from widemargin._cli.messages import tell
from widemargin._core import KERNEL_NAMES
from widemargin._model.sequence.kernel import SEQUENCE_KERNELS

TYPES = {
    "svc": "SVC",
    "nu-svc": "NuSVC",
    "linear-svc": "LinearSVC",
    "nystroem-svc": "NystroemSVC",
    "kernel-logistic": "KernelLogisticRegression",
    "svr": "SVR",
    "nu-svr": "NuSVR",
    "linear-svr": "LinearSVR",
    "nystroem-svr": "NystroemSVR",
    "one-class": "OneClassSVM",
}
_EXAMPLES = {
    "train": """\
  widemargin train flowers.csv flowers.model --target species --scale --tune
  widemargin train reviews.svm.gz reviews.model --type linear-svc -C 0.5
  widemargin train houses.parquet houses.model --type svr --target price --ignore id --scale
  widemargin train peaks.fa peaks.model --negatives background.fa""",
    "predict": """\
  widemargin predict flowers.model new.csv
  widemargin predict flowers.model new.csv --keep id --probability --output predictions.csv""",
    "evaluate": "  widemargin evaluate flowers.model held-out.csv",
    "info": "  widemargin info flowers.model",
    "run": "  widemargin run analysis.py --folds 10\n  widemargin run -m pytest tests",
    **{
        name: "\n".join(f"  widemargin {name} {example}" for example in program.examples)
        for name, program in PROGRAMS.items()
    },
}


_REPEATED: dict[str, Any] = {"action": "append", "default": []}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        tell(f"{self.prog}: error: {message}. See {self.prog} --help.")
        raise SystemExit(2)


def parse(argv: Sequence[str]) -> argparse.Namespace:
    style: dict[str, Any] = {"formatter_class": argparse.RawDescriptionHelpFormatter}
    style["allow_abbrev"] = False  # an option added later would break scripts that abbreviate
    parser = _Parser(
        "widemargin",
        description="Train support vector machines on files, and predict with them.",
        epilog="examples:\n" + "\n".join(text.splitlines()[0] for text in _EXAMPLES.values()),
        **style,
    )
    parser.add_argument("--version", action="version", version=widemargin.__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, short_help: bool = True) -> argparse.ArgumentParser:
        epilog = f"examples:\n{_EXAMPLES[name]}"
        own: argparse.ArgumentParser = commands.add_parser(
            name, help=summary, description=summary, epilog=epilog, add_help=short_help, **style
        )
        if not short_help:
            own.add_argument("--help", action="help", help="show this help message and exit")
        return own

    _train(command("train", "Fit a model to a data file, and save it."))
    _predict(command("predict", "Predict a data file: results to stdout, scores to stderr."))
    _applying(command("evaluate", "Score a model on a data file, beside a constant prediction."))
    command("info", "Describe a model file.").add_argument("model", metavar="MODEL")
    _run(command("run", "Run a Python program with widemargin's classes in sklearn.svm."))
    for name, program in PROGRAMS.items():
        program.add_flags(command(name, program.summary, short_help=name != "svm-train"))
    if "run" in argv[:1]:  # all that follows the program is its own, even --help or --
        end = next((i for i, word in enumerate(argv) if i and word[:1] != "-"), len(argv)) + 1
        options = parser.parse_args(argv[:end])
        options.arguments = argv[end:]
        return options
    return parser.parse_args(as_libsvm_reads(argv) if PROGRAMS.keys() & argv[:1] else argv)


def _gamma(text: str) -> float | str:
    try:
        return text if text in ("scale", "auto") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number, scale or auto") from None


def _gpu(text: str) -> str | None:
    """None for the CPU. A missing card is reported before any data are read."""
    if text == "cpu":
        return None
    from widemargin._gpu import find_card, is_card_name

    if not is_card_name(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not cpu, cuda or cuda:N")
    try:
        find_card(text)
    except (ImportError, RuntimeError) as error:
        raise argparse.ArgumentTypeError(str(error).rstrip(".")) from None
    return text


def _encoding(text: str) -> str:
    try:
        "".encode(text)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a text encoding") from None
    return text


def _delimiter(text: str) -> str:
    character = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(character) != 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not one character, tab or space")
    return character


def _data_options(parser: argparse.ArgumentParser) -> Any:
    add = parser.add_argument_group("reading DATA").add_argument
    add("--target", metavar="COLUMN", help="name or number (from 1) of a table's target column")
    add("--negatives", metavar="FASTA", help="DNA of class -1; DATA is then FASTA of class 1")
    add("--format", choices=["svmlight", "csv", "parquet", "arff"], help="csv has any delimiter")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row holds names")
    add(
        "--delimiter",
        type=_delimiter,
        metavar="CHARACTER",
        help="or tab, or space for runs of them",
    )
    add("--decimal", choices=[".", ","], metavar="MARK", help="the other may group thousands")
    add("--missing", **_REPEATED, metavar="WORD", help="a further marker of a blank, such as -999")
    add("--encoding", type=_encoding, default="utf-8", help="of a table (default: utf-8)")
    add("--zero-based", action=argparse.BooleanOptionalAction, help="whether indices start at 0")
    return add


def _running_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=int, metavar="N", help="threads (default: all)")
    parser.add_argument("--device", type=_gpu, help="cpu (the default), cuda or cuda:N")
    parser.add_argument("-q", "--quiet", action="store_true", help="no progress, notes or scores")


_DATA = "svmlight, CSV, TSV, Parquet, ARFF or FASTA; may be .gz, .bz2 or .xz; - for standard input"


def _train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help=_DATA)
    add("model", metavar="MODEL", help="the file to write")
    add("--type", choices=TYPES, default="svc", help="the estimator (default: svc)")
    add("--scale", action="store_true", help="bring the features to one scale, and store it")
    add("--tune", action="store_true", help="choose C (or nu) and gamma by cross-validation")
    add("--folds", type=int, default=5, metavar="N", help="for --tune (default: 5)")
    add("--scoring", metavar="NAME", help="for --tune: a scorer of scikit-learn's, such as roc_auc")
    formats = ["widemargin", "libsvm", "liblinear", "lsgkm", "onnx"]
    add("--model-format", choices=formats, default=formats[0], help="(default: widemargin)")
    _running_options(parser)

    add = parser.add_argument_group("the model").add_argument
    kernels = (*KERNEL_NAMES, *SEQUENCE_KERNELS)
    add("--kernel", choices=kernels, metavar="NAME", help="%(choices)s (default: rbf, or gkm)")
    add("-C", type=float, help="weight of the loss; inf for a hard margin (default: 1)")
    add("--gamma", type=_gamma, help="a number, scale or auto (default: scale)")
    add("--degree", type=int, help="of poly (default: 3) or weighted-degree (default: 20)")
    add("--coef0", type=float, help="of poly and sigmoid (default: 0)")
    add("--nu", type=float, help="bound on the fraction of margin errors (default: 0.5)")
    add("--epsilon", type=float, help="half-width of the regression tube")
    add("--loss", help="of a linear model: hinge, squared_hinge, logistic, ...")
    add("--penalty", choices=["l1", "l2"], help="of linear-svc (default: l2)")
    add("--n-components", type=int, metavar="N", help="of a Nystroem model (default: 100)")
    add("--word-length", type=int, metavar="L", help="of gapped k-mers (default: 11)")
    add("--informative", type=int, metavar="K", help="bases of a word that count (default: 7)")
    add("--max-mismatches", type=int, metavar="D", help="between two words (default: 3)")
    add("--reverse-complement", action=argparse.BooleanOptionalAction, help="use both strands")
    add("--class-weight", choices=["balanced"], help="give each class the same total weight")
    add("--probability", action="store_true", default=None, help="calibrate probabilities")
    add("--tol", type=float, help="where the solver stops")
    add("--max-iter", type=int, metavar="N", help="limit on the iterations of each problem")
    add("--max-time", type=float, metavar="SECONDS", help="limit on each fit")
    add("--cache-size", type=float, metavar="MB", help="for kernel values (default: 200)")
    add("--seed", type=int, default=0, help="of folds and samples (default: 0)")
    add = _data_options(parser)
    add("--ignore", **_REPEATED, metavar="COLUMN", help="leave out; repeat, or list with commas")
    add("--categorical", **_REPEATED, metavar="COLUMN", help="one-hot code, as text columns are")
    most = "features for one column, past which rare values share one (default: 100)"
    add("--max-categories", type=int, default=100, metavar="N", help=most)
    add("--weight", metavar="COLUMN", help="holds the weight of each row")


def _applying(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a widemargin, LIBSVM or LIBLINEAR model")
    parser.add_argument("data", metavar="DATA", help=_DATA)
    parser.set_defaults(keep=[])
    _running_options(parser)
    _data_options(parser)


def _predict(parser: argparse.ArgumentParser) -> None:
    _applying(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="FILE", help="write the predictions here")
    add = parser.add_argument_group("more columns, under a header").add_argument
    add("--keep", **_REPEATED, metavar="COLUMN", help="copy a column of DATA, such as an ID")
    add("--probability", action="store_true", help="the probability of each class")
    add("--scores", action="store_true", help="the decision values")


def _run(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-m", dest="module", action="store_true", help="PROGRAM is a module, as for python -m")
    add("program", metavar="PROGRAM", help="a script")
    add("arguments", metavar="ARGUMENT", nargs="*", default=[], help="passed to the program")
