"""widemargin liblinear-predict."""

from argparse import Namespace

from widemargin._cli.svm_predict import predict_file


def run(options: Namespace) -> None:
    predict_file(options, as_liblinear=True)
