"""The kernel solver and prediction on a CUDA card. CuPy is imported only when one is asked for."""

from widemargin._gpu.arrays import GpuArray, is_on_card, to_host
from widemargin._gpu.card import find_card, has_card, is_card_name
from widemargin._gpu.predict import kernel_sums
from widemargin._gpu.rows import GpuMatrix
from widemargin._gpu.source import GpuSource
from widemargin._gpu.values import GPU_KERNELS

__all__ = [
    "GPU_KERNELS",
    "GpuArray",
    "GpuMatrix",
    "GpuSource",
    "find_card",
    "has_card",
    "is_card_name",
    "is_on_card",
    "kernel_sums",
    "to_host",
]
