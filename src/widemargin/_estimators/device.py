"""The `device` parameter: fitting and predicting on a GPU."""

from dataclasses import replace
from typing import Any

from sklearn.utils.validation import validate_data

from widemargin._estimators.kernel import SmoEstimator
from widemargin._estimators.parameters import parameter_group
from widemargin._gpu import GPU_KERNELS, GpuArray, find_card, has_card, is_on_card
from widemargin._model import KernelModel


@parameter_group
class DeviceEstimator(SmoEstimator):
    """The stored model is for the CPU. Where it predicts is decided anew at each call."""

    device: str = "cpu"

    def _read_training(self, X: Any) -> Any:
        if self.device == "cpu":
            return super()._read_training(X)
        if self.kernel not in GPU_KERNELS:
            kernel = "A callable kernel" if callable(self.kernel) else f"kernel={self.kernel!r}"
            raise ValueError(
                f'{kernel} needs device="cpu". A GPU has only {", ".join(map(repr, GPU_KERNELS))}.'
            )
        find_card(self.device)  # so that its error comes before any work
        if not is_on_card(X):
            return super()._read_training(X)
        X = validate_data(self, GpuArray.of(X, self.device), skip_check_array=True)
        self.shape_fit_, self._sparse = X.shape, False
        return X

    def _read(self, X: Any) -> Any:
        if not is_on_card(X) or self._fitted_model().device == "cpu":
            return super()._read(X)
        return validate_data(self, GpuArray.of(X, self.device), reset=False, skip_check_array=True)

    def _publish_function(self, model: KernelModel) -> None:
        super()._publish_function(model if model.device == "cpu" else replace(model, device="cpu"))

    def _fitted_model(self) -> KernelModel:
        model = super()._fitted_model()
        if self.device != "cpu" and model.kernel.name in GPU_KERNELS and has_card(self.device):
            return replace(model, device=self.device)
        return model
