"""Control of the BLAS libraries' threads. Import threadpoolctl's names from here."""

from threadpoolctl import OpenBLASController, ThreadpoolController, register, threadpool_limits

__all__ = ["ThreadpoolController", "threadpool_limits"]


class _WindowsOpenBlas(OpenBLASController):
    """NumPy 2.6's wheel for Windows gives its BLAS a name that threadpoolctl 3.8 does not know."""

    filename_prefixes = ("scipy_openblas",)


register(_WindowsOpenBlas)
